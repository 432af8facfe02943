// The product in which both sides are rounded to bfloat16, and sums stay float32. The rules in
// kernels.h hold here too. Rounding is to nearest even, and subnormals may be taken as zero.
#pragma once

#include "kernels/kernels.h"

namespace redshank::kernels {

/// The depth of every product, or of each of its taps, is a positive multiple of this.
inline constexpr Index kRoundedDepth = 32;

/// As pack and gemm, but element (k, n) of a panel is the bfloat16 at (k / 2 * panel_width + n) * 2
/// + k % 2. The source may have any type, and any even depth. Gemm::b_type is ignored.
#define REDSHANK_ROUNDED_KERNELS(X) \
  X(rounded_pack, Pack)             \
  X(rounded_gemm, Gemm)

struct RoundedTable {
  /// Whether a direct convolution this way is faster than Winograd's in float32.
  bool beats_winograd;

  REDSHANK_ROUNDED_KERNELS(REDSHANK_KERNEL_MEMBER)
};

}  // namespace redshank::kernels
