// Matrices that are quantised in blocks: as models store them, and packed for the kernels.
#pragma once

#include <cstddef>
#include <span>

#include "base/crew.h"
#include "kernels/low_bit.h"
#include "redshank/value.h"

namespace redshank::compute {

/// Every block but a column's last must be a multiple of this.
inline constexpr Index kSmallestBlock = 16;

/// How a model has quantised a matrix. Element (k, n) is (code - zero point) * scale.
struct LowBitFormat {
  Index depth = 0;
  Index bits = 4;  // 2, 4 or 8
  Index block = 32;

  /// Whether the codes and integer zero points are uint8 that share bytes, the first in the lowest
  /// bits. The zero point is then 2^(bits - 1) by default, and otherwise zero.
  bool shares_bytes = true;

  [[nodiscard]] Index blocks() const { return ceil_div(depth, block); }
  [[nodiscard]] Index codes_per_byte() const { return shares_bytes ? 8 / bits : 1; }

  friend bool operator==(const LowBitFormat&, const LowBitFormat&) = default;
};

/// Some columns of such a matrix. Each tensor has a row for each of them, and any strides.
struct LowBitColumns {
  Tensor codes;
  Tensor scales;       // float32, float16 or bfloat16
  Tensor zero_points;  // optional: of one of those types, or of the codes'
};

/// A matrix in the panels that the kernels read. Codes of two bits take four.
struct LowBitMatrix {
  kernels::LowBitPanels panels;
  Index columns = 0;

  /// Lays out `parts` side by side. They must have the same types, and all but the last must be
  /// whole panels. With `narrow`, float32 scales are read, and kept as bfloat16 if that is exact.
  static LowBitMatrix plan(const LowBitFormat& format, std::span<const LowBitColumns> parts,
                           bool narrow);

  [[nodiscard]] Index bytes() const;

  /// Writes the panels of a planned matrix. A mapped tensor's pages are released as they are read.
  void pack(const LowBitFormat& format, std::span<const LowBitColumns> parts, std::byte* to,
            Crew& crew) const;

  /// The panels from the one that holds `column` on.
  [[nodiscard]] kernels::LowBitPanels from(Index column) const;

  /// Writes the elements of a column.
  void read_column(Index column, float* out) const;
};

/// The float32, float16 or bfloat16 at an address of any alignment.
float read_real(ElementType type, const void* from);

}  // namespace redshank::compute
