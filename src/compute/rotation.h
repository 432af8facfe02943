// Rotary position embedding.
#pragma once

#include "base/crew.h"
#include "base/layout.h"

namespace redshank::compute {

/// One token's cosines and sines.
struct Angles {
  const float* cosines;
  const float* sines;
  Index pairs;
  bool interleaved;  // as for Rotation

  /// Copies a head of `width` elements to other memory, with its first pairs turned.
  void turn(const float* in, float* out, Index width) const;
};

/// Throws unless `position` is one of a table's `rows`.
void check_position(Index position, Index rows);

/// Turns the first few pairs of elements in each head of each token, by the token's angles.
struct Rotation {
  struct Operands {
    const float* input;
    const float* cosines;
    const float* sines;
    const Index* positions;  // dense, for each token; or null
    float* output;
  };

  // Both are (batch, heads, tokens, width), with contiguous rows.
  Layout input;
  Layout output;

  /// The cosines and sines are dense, with a row of `pairs` for each position, or for each token if
  /// there are no positions.
  Index table_rows;
  Index pairs;

  /// Whether a pair is two neighbours, rather than one from each half.
  bool interleaved;

  /// Throws if a position is out of range. A negative one counts from the end.
  void operator()(const Operands& operands, Crew& crew) const;
};

}  // namespace redshank::compute
