#pragma once

#include <atomic>

namespace redshank {

/// A mutex for work that is too long for a fork to wait for. The child finds it free, whoever held
/// it. So the work must leave no trace until it publishes its result, under a LeafMutex.
class AbandonableMutex {
 public:
  void lock() noexcept;
  void unlock() noexcept;

 private:
  std::atomic<int> holder_ = 0;  // a process
};

}  // namespace redshank
