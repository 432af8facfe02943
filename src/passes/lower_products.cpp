// Products with constant weights take their internal forms, which also accept narrow weights as
// they are.

#include "ops/epilogue.h"
#include "passes/match.h"
#include "passes/passes.h"

namespace redshank::passes {
namespace {

/// The narrow constant that `edge` is a widening of, or null.
Edge* narrow_source(const Edge* edge) {
  return edge->producer != nullptr && widens_weights(*edge->producer) ? edge->producer->inputs[0]
                                                                      : nullptr;
}

/// Narrow weights can be rearranged, or rows picked from them, before they are widened.
bool widen_later(Rewriter& rewriter, Node& node) {
  Edge* const narrow =
      node.is("Transpose") || node.is("Gather") ? narrow_source(node.inputs[0]) : nullptr;
  if (narrow == nullptr) return false;

  Node cast = *node.inputs[0]->producer;
  cast.inputs = {rewriter.emit(node, with_input(node, 0, narrow))};
  rewriter.replace(node, std::move(cast));
  return true;
}

bool lower(Rewriter& rewriter, Node& node) {
  if (!node.is("MatMul") && !node.is("Conv") && !node.is("ConvTranspose")) return false;
  if (node.inputs[0]->type != ElementType::Float32) return false;
  Edge* const narrow = narrow_source(node.inputs[1]);
  Edge* const weights = narrow != nullptr ? narrow : node.inputs[1];
  if (!weights->constant || weights->constant.size() == 0 ||
      (node.is("MatMul") ? rank_of(weights) != 2 : rank_of(weights) > ops::kMostFastRank))
    return false;

  Node lowered = node;
  lowered.domain = kInternalDomain;
  lowered.inputs[1] = weights;
  if (node.is("MatMul")) lowered.op_type = "Linear";
  ops::write_epilogue(lowered, {});
  rewriter.replace(node, std::move(lowered));
  return true;
}

}  // namespace

void lower_products(Rewriter& rewriter) {
  rewriter.apply({{"narrow weights", widen_later}, {"packed weights", lower}});
}

}  // namespace redshank::passes
