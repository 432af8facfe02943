// The kernels as one instruction set defines them. The build compiles this folder once for each
// set, with REDSHANK_ISA naming its namespace. A set that extends another, REDSHANK_BASE_ISA, has
// only the families that it improves.
//
// Nothing here may use an inline function from outside that namespace, std::min included: the
// linker keeps one copy of each, and could hand an AVX2 copy to a caller on an older processor.
#pragma once

#include "kernels/kernels.h"

#define REDSHANK_UNROLL _Pragma("GCC unroll 64")

// For a list of kernels: their declarations, and their entries in its table.
#define REDSHANK_DECLARE_KERNEL(kernel, Arguments) void kernel(const Arguments& args);
#define REDSHANK_KERNEL_ENTRY(kernel, Arguments) .kernel = (kernel),

namespace redshank::kernels::REDSHANK_BASE_ISA {
REDSHANK_KERNELS(REDSHANK_DECLARE_KERNEL)
}

namespace redshank::kernels::REDSHANK_ISA {

using namespace REDSHANK_BASE_ISA;

// A tile of the float32 product is kTileRows by two vectors.
#if defined(__AVX512F__)
// Taller tiles would fit in the 32 registers, but the addresses of their rows would not in the 15
// general ones.
inline constexpr int kLanes = 16;
inline constexpr int kRegisters = 32;
inline constexpr int kTileRows = 8;
#elif defined(__AVX2__)
// Twelve sums leave two registers for weights and two for broadcasts.
inline constexpr int kLanes = 8;
inline constexpr int kRegisters = 16;
inline constexpr int kTileRows = 6;
#elif defined(__SSE2__)
inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 16;
inline constexpr int kTileRows = 6;
#elif defined(__aarch64__)
// A row takes three registers: two sums, and four activations that are multiplied by lane. That
// leaves eight for the weights of those four steps.
inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 32;
inline constexpr int kTileRows = 8;
#elif defined(__ARM_NEON)
inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 16;
inline constexpr int kTileRows = 4;
#else
// Without vectors, the compiler spends four of a microcontroller's 32 registers on each.
inline constexpr int kLanes = 4;
inline constexpr int kRegisters = 8;
inline constexpr int kTileRows = 2;
#endif

inline constexpr int kPanelVectors = 2;
inline constexpr int kPanelWidth = kPanelVectors * kLanes;

inline constexpr Index kVectorBytes = Index{kLanes} * 4;
inline constexpr Index kCacheLine = 64;

constexpr Index smaller(Index a, Index b) { return a < b ? a : b; }

/// Calls body<I>() for each I in [0, Count), where an instruction needs a constant.
template <int Count, int I = 0, typename Body>
[[gnu::always_inline]] inline void unrolled(Body body) {
  if constexpr (I < Count) {
    body.template operator()<I>();
    unrolled<Count, I + 1>(body);
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
