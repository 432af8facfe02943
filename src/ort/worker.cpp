#include "ort/worker.h"

#include <utility>

namespace redshank::ort {

Worker::~Worker() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(queue_->mutex);
    queue_->closed = true;
  }
  queue_->changed.notify_one();

  if (thread_.get_id() == std::this_thread::get_id()) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

void Worker::post(std::function<void()> job) {
  const std::scoped_lock lock(queue_->mutex);
  if (!thread_.joinable()) {
    thread_ = std::thread([queue = queue_] {
      while (const std::function<void()> next = queue->take()) next();
    });
  }
  queue_->jobs.push_back(std::move(job));
  queue_->changed.notify_one();
}

std::function<void()> Worker::Queue::take() {
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return closed || !jobs.empty(); });
  if (jobs.empty()) return {};

  std::function<void()> job = std::move(jobs.front());
  jobs.pop_front();
  return job;
}

}  // namespace redshank::ort
