// Sizes and offsets, and arithmetic on those that come from a model and so may be anything.
#pragma once

#include <cstdint>
#include <span>

#include "base/error.h"

namespace redshank {

using Index = std::int64_t;

inline Index checked_add(Index a, Index b) {
  Index sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(ErrorCode::InvalidArgument, "needs a size beyond 64 bits: {} + {}.", a, b);
  }
  return sum;
}

inline Index checked_multiply(Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(ErrorCode::InvalidArgument, "needs a size beyond 64 bits: {} x {}.", a, b);
  }
  return product;
}

inline Index checked_product(std::span<const Index> sizes) {
  Index product = 1;
  for (const Index size : sizes) product = checked_multiply(product, size);
  return product;
}

// These two are for a >= 0 and b > 0.
constexpr Index ceil_div(Index a, Index b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

}  // namespace redshank
