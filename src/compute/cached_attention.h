// A decoder's self-attention: new tokens join a cache of keys and values, and attend to it.
//
// The cache is (batch, cache heads, rows, depth), and each of its heads serves a group of query
// heads. It comes in as the past and leaves as the present, which may be the same memory.
//
// A few tokens are bound by reading the cache. Each head of it is cut into chunks, and a task takes
// the whole group's queries through one chunk, in the cache's own type, copying it to the present
// on the way. The chunks' softmaxes are merged afterwards. More tokens are bound by arithmetic, and
// go through Attention.
#pragma once

#include <array>
#include <cstdint>

#include "compute/attention.h"

namespace redshank::compute {

class CachedAttention {
 public:
  struct Options {
    Index heads = 0;
    Index cache_heads = 0;
    ElementType cache_type = ElementType::Float32;  // or float16, or bfloat16
    float scale = 0;                                // zero means 1 / sqrt(depth)
    float softcap = 0;                              // as for Attention
    bool causal = true;
    /// How many keys a causal query sees, its own included.
    Index window = Band::kUnbounded;
    /// Whether the cache holds only the latest positions. When it overflows, all its rows that the
    /// window can spare are dropped at once.
    bool evicts = false;
    /// Whether a softmax has one more score, which takes weight and adds nothing.
    bool has_sink = false;
    bool interleaved = false;  // as for Rotation
  };

  struct Sizes {
    Index batch = 0;
    Index tokens = 0;
    Index depth = 0;
    /// Whether the tokens bring keys and values. If not, theirs are in the past already.
    bool appends = true;
    /// No sequence is longer than this, with the new tokens.
    Index total = 0;
    Index past_rows = 0;
    Index present_rows = 0;
    /// Of the rotation's cosines and sines. Without pairs, nothing is rotated.
    Index table_rows = 0;
    Index pairs = 0;
    /// Between the bias's members of the batch, its heads and its tokens.
    std::array<Index, 3> bias_strides{};
  };

  /// Keys, then values.
  template <typename T>
  using Pair = std::array<T, 2>;

  struct Operands {
    // These have a row for each token of the batch, with its heads side by side.
    Rows<const float> queries;
    Pair<Rows<const float>> added;
    float* output;  // dense

    Pair<const void*> past;
    Pair<void*> present;  // or null

    // For each member of the batch: its last position, and how many of the tokens are not padding.
    // Without counts, only a first prompt may be padded, which is one of `total` tokens.
    const std::int32_t* last_positions;
    const std::int32_t* counts;

    const float* cosines;
    const float* sines;
    /// For each token, or null for its place in its sequence. A first prompt counts on from the
    /// first of these.
    const Index* positions;

    const float* bias;   // or null
    const float* sinks;  // the further score of each head, or null for zeros
  };

  /// `options` must outlive this.
  CachedAttention(const Options& options, const Sizes& sizes, int threads);

  [[nodiscard]] Index scratch_bytes() const { return at_.size; }
  [[nodiscard]] double flops() const;
  [[nodiscard]] bool has_few_tokens() const { return chunks_ > 0; }

  /// Throws, before it has written anything, if a length or a position is out of range.
  void operator()(const Operands& operands, void* scratch, Crew& crew) const;

 private:
  class Run;

  /// Where things are kept in the scratch, in bytes. The members' sequences come first.
  struct Scratch {
    Index angles, queries, added, seats, rest, attention, size;
  };

  [[nodiscard]] float scale() const;
  [[nodiscard]] Index most_seen() const;  // keys, by the tokens of one member
  [[nodiscard]] Band band(Index offset, Index end) const;
  [[nodiscard]] Attention tiled_attention() const;

  const Options& options_;
  Sizes sizes_;
  int threads_;
  Index group_;
  Index most_keys_;   // that one member has, with its new ones
  Index chunks_ = 0;  // in each head, if the tokens are few
  Index seat_floats_;
  Index chunk_floats_ = 0;
  Scratch at_{};
};

}  // namespace redshank::compute
