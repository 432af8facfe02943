// The kernels as one instruction set defines them. The build compiles this folder once for each
// set, with REDSHANK_ISA naming its namespace.
//
// Nothing here may use an inline function from outside that namespace, std::min included: the
// linker keeps one copy of each, and could hand an AVX2 copy to a caller on an older processor.
#pragma once

#include "kernels/kernels.h"

#define REDSHANK_UNROLL _Pragma("GCC unroll 64")

namespace redshank::kernels::REDSHANK_ISA {

#ifdef __AVX2__
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

// Six rows by two vectors fills 12 of x86's 16 registers, leaving two for weights and two for
// broadcasts.
inline constexpr int kTileRows = 6;
inline constexpr int kPanelVectors = 2;
inline constexpr int kPanelWidth = kPanelVectors * kLanes;

// For a list of kernels: their declarations, and their entries in its table.
#define REDSHANK_DECLARE_KERNEL(kernel, Arguments) void kernel(const Arguments& args);
#define REDSHANK_KERNEL_ENTRY(kernel, Arguments) .kernel = (kernel),

REDSHANK_KERNELS(REDSHANK_DECLARE_KERNEL)

extern const DecoderTable kDecoderTable;
extern const IntegerTable kIntegerTable;
extern const LowBitTable kLowBitTable;
extern const QuantizeTable kQuantizeTable;

constexpr Index smaller(Index a, Index b) { return a < b ? a : b; }

}  // namespace redshank::kernels::REDSHANK_ISA
