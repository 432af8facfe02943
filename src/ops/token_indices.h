// The integer half of EmbedLayerNormalization: which rows of its tables each token takes.
#pragma once

#include "ops/composite.h"

namespace redshank::ops {

/// Each is int32 of the shape (batch, tokens), but the batch may share one row of positions.
struct TokenIds {
  Edge* words;
  Edge* segments;
  Edge* positions;
};

struct TokenIndices {
  /// None is negative, which Gather would count from the end. If they were not given, the segments
  /// are zero and the positions count up from it.
  TokenIds ids;

  /// The number of ones in each row of the mask, or zeros if there is none.
  Edge* lengths;
};

/// Adds the internal operator TokenIndices. All but the words may be null.
TokenIndices add_token_indices(Expansion& parts, const TokenIds& given, Edge* mask);

std::unique_ptr<Operator> make_token_indices(Setup& setup);

}  // namespace redshank::ops
