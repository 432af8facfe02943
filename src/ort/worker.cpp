#include "ort/worker.h"

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

#include "base/process.h"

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

struct Queue {
  /// Does the jobs. The argument is a shared pointer to the queue, which this then deletes.
  static void serve(void* queue) {
    const std::unique_ptr<std::shared_ptr<Queue>> share(
        static_cast<std::shared_ptr<Queue>*>(queue));
    while (const std::function<void()> job = (*share)->take()) job();
  }

  /// Waits for a job. It is empty once there will be no more.
  std::function<void()> take() {
    std::unique_lock lock(mutex);
    server = std::this_thread::get_id();
    changed.wait(lock, [&] { return closed || !jobs.empty(); });
    if (jobs.empty()) return {};

    std::function<void()> job = std::move(jobs.front());
    jobs.pop_front();
    return job;
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> jobs;
  bool closed = false;
  std::thread::id server;
};

}  // namespace

/// One process's. A forked child may find it in any state, so it neither uses nor destroys it.
class Worker::Thread {
 public:
  Thread() = default;
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  ~Thread() {
    if (!join_) return;
    std::unique_lock lock(queue_->mutex);
    queue_->closed = true;
    const bool is_within_job = queue_->server == std::this_thread::get_id();
    lock.unlock();

    queue_->changed.notify_one();
    if (!is_within_job) join_();
  }

  [[nodiscard]] bool is_inherited() const { return process_ != system::process_id(); }

  void post(std::function<void()> job, const ThreadStarter& start) {
    const std::scoped_lock lock(queue_->mutex);
    if (!join_) {
      auto share = std::make_unique<std::shared_ptr<Queue>>(queue_);
      join_ = start(Queue::serve, share.get());
      std::ignore = share.release();
    }
    queue_->jobs.push_back(std::move(job));
    queue_->changed.notify_one();
  }

 private:
  int process_ = system::process_id();
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  std::function<void()> join_;  // null until it has started
};

Worker::Worker(ThreadStarter start) : start_(start ? std::move(start) : start_own_thread) {}

Worker::~Worker() {
  const Thread* const thread = thread_;
  if (thread != nullptr && !thread->is_inherited()) delete thread;
}

void Worker::post(std::function<void()> job) {
  Thread* thread = thread_;
  if (thread == nullptr || thread->is_inherited()) {
    auto fresh = std::make_unique<Thread>();
    if (thread_.compare_exchange_strong(thread, fresh.get())) thread = fresh.release();
  }
  thread->post(std::move(job), start_);
}

}  // namespace redshank::ort
