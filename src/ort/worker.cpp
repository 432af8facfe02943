#include "ort/worker.h"

#include <tuple>
#include <utility>

namespace redshank::ort {
namespace {

/// A ThreadStarter. A thread that is never joined is detached.
std::function<void()> start_own_thread(void (*work)(void*), void* argument) {
  const auto let_go = [](std::thread* thread) {
    if (thread->joinable()) thread->detach();
    delete thread;
  };
  const std::shared_ptr<std::thread> thread(new std::thread, let_go);
  std::function<void()> join = [thread] { thread->join(); };
  *thread = std::thread(work, argument);
  return join;
}

}  // namespace

Worker::Worker(ThreadStarter start) : start_(start ? std::move(start) : start_own_thread) {}

Worker::~Worker() {
  if (!join_) return;
  std::unique_lock lock(queue_->mutex);
  queue_->closed = true;
  const bool is_within_job = queue_->server == std::this_thread::get_id();
  lock.unlock();

  queue_->changed.notify_one();
  if (!is_within_job) join_();
}

void Worker::post(std::function<void()> job) {
  const std::scoped_lock lock(queue_->mutex);
  if (!join_) {
    auto share = std::make_unique<std::shared_ptr<Queue>>(queue_);
    join_ = start_(Queue::serve, share.get());
    std::ignore = share.release();
  }
  queue_->jobs.push_back(std::move(job));
  queue_->changed.notify_one();
}

void Worker::Queue::serve(void* queue) {
  const std::unique_ptr<std::shared_ptr<Queue>> share(static_cast<std::shared_ptr<Queue>*>(queue));
  while (const std::function<void()> job = (*share)->take()) job();
}

std::function<void()> Worker::Queue::take() {
  std::unique_lock lock(mutex);
  server = std::this_thread::get_id();
  changed.wait(lock, [&] { return closed || !jobs.empty(); });
  if (jobs.empty()) return {};

  std::function<void()> job = std::move(jobs.front());
  jobs.pop_front();
  return job;
}

}  // namespace redshank::ort
