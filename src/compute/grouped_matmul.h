// Products of tokens with the matrices that each selects, as in a mixture of experts.
//
// The selections are sorted by group, so that a group's matrix multiplies all its tokens at once.
#pragma once

#include "compute/matmul.h"

namespace redshank::compute {

class GroupedMatMul {
 public:
  /// All but the weights are dense.
  struct Operands {
    const void* input;  // (tokens, depth)
    const void* weights;
    const Index* groups;  // (tokens, selections)
    const void* bias;     // (groups, columns), or null
    void* output;         // (tokens, selections, columns)
  };

  /// For float32 or float64. `weights` are (groups, depth, columns).
  GroupedMatMul(ElementType type, Index tokens, Index selections, Layout weights, int threads);

  [[nodiscard]] Index scratch_bytes() const;

  /// Throws if a group is out of range.
  void operator()(const Operands& operands, void* scratch, Crew& crew) const;

 private:
  template <typename T>
  void multiply_group(const Operands& operands, std::span<const Index> selected, void* scratch,
                      Crew& crew) const;

  ElementType type_;
  Index selections_;
  Index count_;  // of all the tokens' selections
  Layout weights_;
  Index most_rows_;
  int threads_;
};

}  // namespace redshank::compute
