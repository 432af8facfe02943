// Linear quantisation: a code stands for the real number (code - zero point) * scale.
#pragma once

#include <cstdint>

#include "base/crew.h"
#include "compute/minifloat.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Which scale and zero point each element has, in a dense tensor of shape (outer, extent, inner).
struct Granularity {
  Index outer = 1;
  Index extent = 1;
  Index inner = 1;

  /// If zero, element (o, e, i) has parameter e. Otherwise the parameters are a dense tensor too,
  /// and it has (o, e / block, i).
  Index block = 0;

  [[nodiscard]] Index elements() const { return outer * extent * inner; }
  [[nodiscard]] Index parameters() const {
    return block == 0 ? extent : outer * ceil_div(extent, block) * inner;
  }
};

/// Converts between real numbers and codes. The zero points have the codes' type, and may be null.
struct Quantization {
  ElementType real_type;
  ElementType scale_type;
  ElementType code_type;

  /// The floating-point type in which quantize divides.
  ElementType precision = ElementType::Float32;
  Float8Rounding rounding{};
  Granularity granularity{};

  struct Operands {
    const void* in;
    const void* scales;
    const void* zero_points;
    void* out;
    void* scratch;
  };

  [[nodiscard]] Index scratch_bytes() const;

  /// Rounds to nearest even. An integer code saturates, and NaN gives the least.
  void quantize(const Operands& operands, Crew& crew) const;

  /// Computes in float32.
  void dequantize(const Operands& operands, Crew& crew) const;
};

struct ByteQuantization {
  float scale;
  std::uint8_t zero_point;
};

/// Spreads uint8 codes over the range of some values and zero. A NaN among them makes the scale
/// NaN.
ByteQuantization fit_byte_quantization(const float* values, Index count, Crew& crew);

}  // namespace redshank::compute
