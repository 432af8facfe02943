#pragma once

#include <chrono>
#include <utility>

#include "base/accelerator.h"
#include "base/counters.h"
#include "runtime/profile.h"

namespace redshank::runtime {

/// Fills in a Profile as a run goes. Its clock stands still between the things that it times.
class Stopwatch {
 public:
  explicit Stopwatch(Profile& profile) : profile_(profile) { profile_ = {}; }

  template <typename Bind>
  void time_bind(std::int64_t arena_bytes, const Bind& bind) {
    profile_.bind_seconds += seconds_of(bind);
    profile_.arena_bytes = std::max(profile_.arena_bytes, arena_bytes);
  }

  template <typename Run>
  void time_step(StepProfile step, const Run& run) {
    counters_.start();
    step.seconds = seconds_of(run);
    step.counters = counters_.since_start();
    add(std::move(step));
  }

  void time_step(StepProfile step, Accelerator& device, const std::function<void()>& enqueue) {
    step.device = device.kind();
    step.seconds = device.time(enqueue);
    add(std::move(step));
  }

 private:
  void add(StepProfile step) {
    step.start_seconds = std::exchange(elapsed_, elapsed_ + step.seconds);
    profile_.steps.push_back(std::move(step));
  }

  template <typename Action>
  static double seconds_of(const Action& action) {
    const auto start = std::chrono::steady_clock::now();
    action();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  Profile& profile_;
  Counters counters_;
  double elapsed_ = 0;
};

}  // namespace redshank::runtime
