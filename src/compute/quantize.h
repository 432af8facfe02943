// Linear quantisation: a code stands for the real number (code - zero point) * scale.
#pragma once

#include <cstdint>

#include "base/crew.h"
#include "compute/minifloat.h"
#include "kernels/quantize.h"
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

/// Spreads uint8 codes over the range of some values and zero. A NaN among them makes the scale
/// NaN.
kernels::ByteCoding fit_byte_coding(const float* values, Index count, Crew& crew);

void quantize_bytes(const float* values, std::uint8_t* codes, Index count,
                    const kernels::ByteCoding& coding, Crew& crew);

// One number at a time, as the kernels do it.
std::int32_t encode(float value, const kernels::ByteCoding& coding);
float decode(std::int32_t code, const kernels::ByteCoding& coding);

}  // namespace redshank::compute
