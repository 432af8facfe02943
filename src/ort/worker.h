#pragma once

#include <atomic>
#include <functional>

#include "base/host_threads.h"

namespace redshank::ort {

/// A thread that does jobs in order. It starts with the first. A forked child starts one of its
/// own, and leaves the jobs that it inherits to its parent.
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
  class Thread;

  ThreadStarter start_;
  std::atomic<Thread*> thread_ = nullptr;
};

}  // namespace redshank::ort
