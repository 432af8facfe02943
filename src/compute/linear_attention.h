// Attention that keeps a matrix for each head, and for each token updates it and then reads it:
//
//   S = exp(decay) * S
//   S = S + key (x) beta * (value - key S)       or, without beta, S + key (x) value
//   output = scale * query S
#pragma once

#include "base/crew.h"

namespace redshank::compute {

/// Every operand is dense. Those of tokens are (batch, tokens, heads, width).
struct LinearAttention {
  /// All but the first three inputs and the first two outputs may be null.
  struct Operands {
    const float* queries;
    const float* keys;
    const float* values;
    const float* past;  // (batch, state heads, key width, value width)
    const float* decays;
    const float* betas;
    float* output;
    float* present;
    float* history;  // the state after each token
  };

  Index batch;
  Index tokens;

  // Values have as many heads as states do. Of any two of these numbers, one divides the other, and
  // neighbouring heads share.
  Index query_heads;
  Index key_heads;
  Index state_heads;

  Index key_width;
  Index value_width;
  Index decay_width;  // 1, or that of a key
  Index beta_heads;   // 1, or that of the states
  float scale;

  [[nodiscard]] Index output_heads() const { return std::max(query_heads, state_heads); }
  [[nodiscard]] Index seat_bytes() const;
  [[nodiscard]] double flops() const;

  void operator()(const Operands& operands, void* scratch, Crew& crew) const;
};

}  // namespace redshank::compute
