// Floating-point types of 16 bits and fewer, to and from float32.
#pragma once

#include "base/index.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// The choices that a conversion to a float8 type leaves open.
struct Float8Rounding {
  /// Up and Down are in magnitude, and Nearest takes a tie up.
  enum class Direction { Up, Down, Nearest };

  /// Whether a value out of range gives the nearest in range, rather than infinity or NaN.
  bool saturate = true;
  /// Whether infinity does so too, in the two types that have no negative zero.
  bool fnuz_infinity_saturates = true;
  /// For float8e8m0, which holds only powers of two. The other types round to nearest even.
  Direction direction = Direction::Up;
};

/// `type` is in kNarrowFloats or kTinyFloats. Those of fewer than eight bits have neither infinity
/// nor NaN, so they always saturate, and NaN becomes zero. Float8e8m0 has no sign, and drops it.
void encode_minifloats(const float* from, ElementType type, void* to, Index count,
                       Float8Rounding rounding);

/// The reverse, which is exact.
void decode_minifloats(ElementType type, const void* from, float* to, Index count);

}  // namespace redshank::compute
