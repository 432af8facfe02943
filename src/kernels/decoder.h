// The kernels for attention over a cache of keys and values. The rules in kernels.h hold here too.
#pragma once

#include "kernels/kernels.h"

namespace redshank::kernels {

/// Consecutive rows of a cache: `count` of them, each of `depth` elements, with no gaps.
struct CachedRows {
  const void* data = nullptr;
  WeightType type = WeightType::Float32;
  Index count = 0;
  Index depth = 0;
  /// Unless it is null, the rows are copied here as they are read, as by Stream.
  void* copy = nullptr;
};

/// scores(q, k) = scale * sum over d of queries(q, d) * keys(k, d). Each key is read from memory
/// once for all the queries.
struct ScoreKeys {
  Rows<const float> queries{};
  Index query_count = 0;
  CachedRows keys{};
  float scale = 1;
  Rows<float> scores{};
};

/// totals(q, d) += sum over k of weights(q, k) * values(k, d), in order of k.
struct MixValues {
  Rows<const float> weights{};
  Index query_count = 0;
  CachedRows values{};
  Rows<float> totals{};
};

/// out[i] = the bits of in[i] as float16, rounded to nearest even. A NaN becomes a quiet one.
struct Narrow {
  const float* in = nullptr;
  uint16_t* out = nullptr;
  Index count = 0;
};

#define REDSHANK_DECODER_KERNELS(X) \
  X(score_keys, ScoreKeys)          \
  X(mix_values, MixValues)          \
  X(narrow, Narrow)

struct DecoderTable {
  REDSHANK_DECODER_KERNELS(REDSHANK_KERNEL_MEMBER)
};

}  // namespace redshank::kernels
