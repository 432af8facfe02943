// Float16 and bfloat16 are computed in float32. A region of such nodes passes float32 from one to
// the next, and the casts back that nothing needs are removed as dead.
#pragma once

#include <unordered_set>

#include "ops/operator.h"
#include "passes/rewriter.h"

namespace redshank::passes {

/// The relative error that the constants around a widened Mul or Div had from being written in a
/// narrow type, or else zero.
double constant_rounding(const Node& node);

class Widener {
 public:
  explicit Widener(Rewriter& rewriter) : rewriter_(rewriter) {}

  /// Gives a node float32 for its narrow inputs, if it should have it. One that it may update
  /// in place keeps its type. Returns the type that its outputs must then be narrowed to, or else
  /// Undefined.
  ElementType widen_inputs(Node& node, ops::Widening widening);

  /// Casts the outputs of a node, which has been inferred since it was widened.
  void narrow_outputs(Node& node, ops::Widening widening, ElementType narrow);

 private:
  [[nodiscard]] bool should_widen(const Node& node) const;

  Rewriter& rewriter_;
  std::unordered_set<const Edge*> computed_wide_;  // the results of the casts back
};

}  // namespace redshank::passes
