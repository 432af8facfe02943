// softmax(scale * Q K + bias) V, without ever holding all the scores.
//
// A task takes a run of one head's queries through the keys, block by block, and keeps a running
// maximum and sum for each query (the online softmax).
#pragma once

#include "compute/matmul.h"

namespace redshank::compute {

class Attention {
 public:
  /// All have the same leading axes. The rows of all but `keys` and `values` are contiguous.
  struct Layouts {
    Layout queries;  // (..., queries, depth)
    Layout keys;     // (..., depth, keys)
    Layout values;   // (..., keys, width)
    Layout output;   // (..., queries, width)
    Layout bias;     // (..., queries, keys), or of rank 0 if there is none
    Layout keep;     // likewise
  };

  struct Options {
    float scale = 1;
    /// What a scaled score becomes, before the bias is added, where `keep` is false.
    float fill = 0;
    /// Whether a query whose softmax is NaN, as when every key is masked, gives zeros.
    bool zero_if_undefined = false;
  };

  struct Operands {
    const float* queries;
    const float* keys;
    const float* values;
    const float* bias;
    const bool* keep;
    float* output;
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
  Index keys_;
  Index depth_;
  Index width_;
  Index runs_;  // of queries, in each head
  Index key_blocks_;
  Index most_queries_;
  Index most_keys_;
  int threads_;
};

}  // namespace redshank::compute
