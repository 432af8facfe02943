#pragma once

namespace redshank {

/// A mutex for short work, during which no other is locked and none of the host's code runs.
///
/// A fork waits until all of these are free. So the child never inherits one that a vanished thread
/// holds, nor data that such a thread was halfway through changing.
class LeafMutex {
 public:
  LeafMutex() = default;
  LeafMutex(const LeafMutex&) = delete;
  LeafMutex& operator=(const LeafMutex&) = delete;

  void lock() noexcept;
  void unlock() noexcept;
};

}  // namespace redshank
