// The kernels for weights that are quantised in blocks. The rules in kernels.h hold here too.
#pragma once

#include "kernels/kernels.h"

namespace redshank::kernels {

/// How a matrix stores its zero points: not at all, as they are the same, or as uint8 or float32.
enum class ZeroPoints : uint8_t { Uniform, Bytes, Floats };

/// A matrix whose element (k, n) is (code - zero point) * scale, with an unsigned code of 4 or 8
/// bits, and a scale and a zero point for each block of a column.
///
/// It lies in panels of `panel_width` columns, so that a vector's lanes are columns and no sum runs
/// across them. A panel is its blocks, end to end. A block is a row of scales, a row of zero
/// points, and rows of 32-bit words, each of which holds the next codes of its column, the first in
/// the lowest bits. Codes fill whole groups, and the last block may have fewer than the others.
struct LowBitPanels {
  const uint8_t* data = nullptr;
  Index depth = 0;
  Index bits = 4;
  Index block = 32;  // a multiple of `group`
  Index group = 32;  // 16 or 32: how many products are summed before they are scaled
  WeightType scale_type = WeightType::Float32;
  ZeroPoints zero_points = ZeroPoints::Uniform;
  float zero_point = 0;  // the uniform one

  // In bytes. The first two are from the start of a block.
  Index zero_point_offset = 0;
  Index code_offset = 0;
  Index block_stride = 0;
  Index panel_stride = 0;
};

inline constexpr Index kLargestGroup = 32;

/// A group of activations, in a form that only the kernels know.
template <typename T>
struct Group {
  T values[kLargestGroup];
  float scale;
  float negated_sum;  // what a zero point multiplies
};

/// Cuts each row into groups for a product with `b`, and fills the last with zeros. As bytes, a
/// group is rounded to the nearest multiples of its greatest magnitude / 127.
template <typename T>
struct Grouping {
  Rows<const float> in{};
  Index rows = 0;
  LowBitPanels b{};
  Rows<Group<T>> out{};
};

/// c = epilogue(a * b), where each group adds scale * (sum of a * code - zero point * sum of a).
template <typename T>
struct LowBitProduct {
  Index rows = 0;
  Index columns = 0;
  Rows<const Group<T>> a{};
  LowBitPanels b{};
  Rows<float> c{};
  Epilogue epilogue{};
};

/// Writes rows [first, first + count) of the first panel of `b` as the float32 panel that Gemm
/// reads. If `blocks` is set, row k takes the scale and zero point of block blocks[k].
struct ExpandPanel {
  LowBitPanels b{};
  Index first = 0;
  Index count = 0;
  const int32_t* blocks = nullptr;
  float* out = nullptr;
};

#define REDSHANK_LOW_BIT_KERNELS(X)          \
  X(group_floats, Grouping<float>)           \
  X(group_bytes, Grouping<int8_t>)           \
  X(low_bit_by_floats, LowBitProduct<float>) \
  X(low_bit_by_bytes, LowBitProduct<int8_t>) \
  X(expand_panel, ExpandPanel)

struct LowBitTable {
  /// The most rows that share one reading of the codes.
  Index tile_rows;

  REDSHANK_LOW_BIT_KERNELS(REDSHANK_KERNEL_MEMBER)
};

}  // namespace redshank::kernels
