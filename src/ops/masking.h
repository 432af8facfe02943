// How the standard Attention hides keys: by causality, a window, a mask and the lengths of a cache.
#pragma once

#include "compute/band.h"
#include "ops/operator.h"

namespace redshank::ops {

class Masking {
 public:
  /// Reads Attention's attributes, and `pads_mask`: whether a mask that is too short hides the keys
  /// after it, rather than having to broadcast.
  explicit Masking(const Attributes& attributes);

  /// Throws if input i is there and is no mask for scores of (batch, heads, queries, keys).
  void check_mask(const Inference& in, std::size_t i, const Shape& scores) const;

  /// How many of `keys` a mask of this shape covers.
  [[nodiscard]] Index covered(const Extents& mask, Index keys) const {
    return pads_mask_ && !mask.empty() ? mask.back() : keys;
  }

  /// The band of queries that come after `past` keys, and see none from `end` on.
  [[nodiscard]] compute::Band band(Index past, Index end) const {
    return {before_, after_, past, end};
  }

 private:
  Index before_;
  Index after_;
  bool pads_mask_;
};

/// Throws unless each of nonpad_kv_seqlen, which may be null, is a number of keys that there are.
void check_key_lengths(const Index* lengths, Index batch, Index keys);

/// Applies all of that to whole scores, of float32 or float64. The inputs after those are optional:
/// a mask of their type or of bool, nonpad_kv_seqlen, and the past keys.
std::unique_ptr<Operator> make_mask_scores(Setup& setup);

}  // namespace redshank::ops
