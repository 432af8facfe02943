// The processor: which kernels it can run, and its floating-point mode.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/kernels.h"

namespace redshank {

/// The kernel tables that this processor can run, slowest first.
std::span<const kernels::Table* const> supported_kernels();

/// The fastest of those, or the one that the environment variable REDSHANK_ISA names.
const kernels::Table& active_kernels();

/// Tells the processor that this thread is waiting in a loop.
inline void spin_pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// For its lifetime, this thread rounds to nearest, keeps subnormals and traps nothing.
class StandardFloatMode {
 public:
  StandardFloatMode();
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;
  ~StandardFloatMode();

 private:
  std::uint64_t saved_;
};

}  // namespace redshank
