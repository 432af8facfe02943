// softmax(scale * Q K + bias) V, without ever holding all the scores.
//
// A task takes a run of one head's queries through the keys, block by block, and keeps a running
// maximum and sum for each query (the online softmax).
//
// A decoder's keys and values come in two parts, those of the past and the new ones, and it wants
// them back joined. Each block is written there as it is used, so the past is read only once.
#pragma once

#include <array>

#include "compute/band.h"
#include "compute/matmul.h"

namespace redshank::compute {

class Attention {
 public:
  /// Keys are (..., depth, positions), and values (..., positions, width).
  template <typename T>
  struct Memory {
    T keys{};
    T values{};
  };

  /// All have the same leading axes, or rank 0 if they are absent. The rows of all but the keys and
  /// values are contiguous. With a `present`, each position's key and value are contiguous too.
  struct Layouts {
    Layout queries;  // (..., queries, depth)
    Layout output;   // (..., queries, width)
    Layout bias;     // (..., queries, positions)
    Layout keep;     // likewise
    std::array<Memory<Layout>, 2> parts;
    Memory<Layout> present;
  };

  struct Options {
    float scale = 1;
    /// What a scaled score becomes, before the bias is added, where `keep` is false.
    float fill = 0;
    /// Whether a query whose softmax is NaN, as when every key is masked, gives zeros.
    bool zero_if_undefined = false;
    /// If positive, a scaled score x becomes softcap * tanh(x / softcap) before any masking.
    float softcap = 0;
    /// Whether queries see only the keys in `band`. Those that no query nearby sees cost nothing,
    /// masks need not reach past its end, and a query that sees nothing gives zeros.
    bool is_banded = false;
    Band band{};
    /// Whether each softmax has one more score, which takes weight and adds nothing.
    bool has_sink = false;
  };

  struct Operands {
    const float* queries;
    float* output;
    const float* bias;
    const bool* keep;
    std::array<Memory<const float*>, 2> parts;
    Memory<float*> present;
    /// Unless it is null, the band ends at this many keys, for each index on the first axis.
    const Index* lengths = nullptr;
    /// With `lengths`, the band's offsets, if the queries do not stand at the last keys.
    const Index* offsets = nullptr;
    /// That score, for each head of one index on the first axis, or null for zeros.
    const float* sinks = nullptr;
  };

  Attention(Layouts layouts, Options options, int threads);

  [[nodiscard]] Index scratch_bytes() const;
  [[nodiscard]] double flops() const;

  void operator()(const Operands& operands, void* scratch, Crew& crew) const;

 private:
  class Task;

  Layouts layouts_;
  Options options_;
  Index heads_;
  Index queries_;
  Index keys_ = 0;
  Index depth_;
  Index width_;
  Index query_unit_;  // runs and blocks of queries start at multiples of this
  Index runs_;        // of queries, in each head
  Index most_queries_;
  Index most_keys_ = 0;
  int threads_;
};

}  // namespace redshank::compute
