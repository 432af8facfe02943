#pragma once

#include "compute/lines.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Divides each element by (bias + alpha / size * s)^beta, where s sums the squares of the `size`
/// elements around it in its line, as far as the line has them. It serves float32 and float64.
struct LocalResponse {
  ElementType type = ElementType::Float32;
  Index size = 1;
  float alpha = 0;
  float beta = 0;
  float bias = 0;

  [[nodiscard]] Index scratch_bytes(const Lines& lines, int threads) const;

  /// `out` is dense, and may be `in`.
  void operator()(const Lines& lines, const void* in, void* out, void* scratch, Crew& crew) const;
};

}  // namespace redshank::compute
