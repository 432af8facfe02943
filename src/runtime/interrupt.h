#pragma once

#include <atomic>

#include "redshank/export.h"

namespace redshank::runtime {

/// Lets a host act in the middle of the runs that this thread makes during this object's lifetime.
/// Between steps, a run that finds `pending` set clears it and calls `serve`. If that throws, so
/// does the run, and otherwise it goes on.
class Interrupt {
 public:
  REDSHANK_API Interrupt(std::atomic<bool>& pending, void (*serve)()) noexcept;
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;
  REDSHANK_API ~Interrupt();

  /// This thread's, or null.
  static const Interrupt* current() noexcept;

  void poll() const {
    if (pending_.load(std::memory_order_relaxed) && pending_.exchange(false)) serve_();
  }

 private:
  std::atomic<bool>& pending_;
  void (*serve_)();
  const Interrupt* outer_;
};

}  // namespace redshank::runtime
