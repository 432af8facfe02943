#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "base/host_threads.h"

namespace redshank::ort {

/// A thread that does jobs in order. It starts with the first.
class Worker {
 public:
  /// `start` supplies the thread, unless it is null.
  explicit Worker(ThreadStarter start);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Waits for the jobs that have been posted, unless it is called from one.
  ~Worker();

  /// The job must not throw.
  void post(std::function<void()> job);

 private:
  struct Queue {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> jobs;
    bool closed = false;
    std::thread::id server;

    /// Does the jobs. The argument is a shared pointer to the queue, which this then deletes.
    static void serve(void* queue);

    /// Waits for a job. It is empty once there will be no more.
    std::function<void()> take();
  };

  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  ThreadStarter start_;
  std::function<void()> join_;  // null until there is a thread
};

}  // namespace redshank::ort
