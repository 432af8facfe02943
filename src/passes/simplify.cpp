// Rewrites that hold on any machine.

#include <algorithm>
#include <map>

#include "passes/match.h"
#include "passes/passes.h"
#include "value/tensor.h"

namespace redshank::passes {
namespace {

bool pads_nothing(const Node& pad) {
  const Tensor& pads = pad.inputs[1]->constant;
  return pads && pad.output()->shape &&
         std::ranges::all_of(read_integers(pads), [](Index n) { return n == 0; });
}

bool changes_nothing(const Node& node) {
  if (!node.domain.empty() || node.input(0) == nullptr) return false;
  if (node.is("Identity")) return true;
  if (node.is("Cast") || node.is("CastLike")) return node.inputs[0]->type == node.output()->type;
  if (node.is("Concat")) return node.inputs.size() == 1;
  if (node.is("Pad")) return pads_nothing(node);
  if (node.is("Reshape") || node.is("Expand") || node.is("Flatten"))
    return same_shape(node.inputs[0], node.output());
  if (!node.is("Transpose")) return false;
  const std::optional<Integers> permutation = permutation_of(node);
  return permutation && std::ranges::is_sorted(*permutation);
}

bool remove_identity(Rewriter& rewriter, Node& node) {
  const std::optional<WithScalar> scaled = as_scaled(&node);
  if (scaled && scaled->scalar == 1) {
    rewriter.bypass(node, scaled->edge);
    return true;
  }
  // Patterns trust the attributes of a node whose inputs have ranks, as its shape rule has run. So
  // no node may be handed a rank that the rule did not see.
  if (!changes_nothing(node) || rank_of(node.inputs[0]) != rank_of(node.output())) return false;
  rewriter.bypass(node, node.inputs[0]);
  return true;
}

bool join_transposes(Rewriter& rewriter, Node& node) {
  const Node* const first = node.is("Transpose") ? producer(node.inputs[0], "Transpose") : nullptr;
  if (first == nullptr) return false;
  const std::optional<Integers> inner = permutation_of(*first);
  std::optional<Integers> outer = permutation_of(node);
  if (!inner || !outer) return false;

  for (Index& axis : *outer) axis = (*inner)[axis];
  rewriter.replace(node, transpose_node(first->inputs[0], *outer));
  return true;
}

/// A size that was computed from shapes is taken as it is: if it comes to zero, it means zero.
bool join_reshapes(Rewriter& rewriter, Node& node) {
  const Node* const first = node.is("Reshape") ? producer(node.inputs[0], "Reshape") : nullptr;
  if (first == nullptr || !literal_target(node)) return false;
  rewriter.replace(node, {.op_type = "Reshape",
                          .attributes = {{"allowzero", Index{1}}},
                          .inputs = {first->inputs[0], node.inputs[1]}});
  return true;
}

/// Exporters flatten a sequence for Gemm, add the bias and restore the shape. Restoring it first
/// lets the two reshapes cancel, and puts the product next to whatever can be fused into it.
bool reshape_before_product(Rewriter& rewriter, Node& node) {
  if (!node.is("Reshape")) return false;
  const Node* const sum = sole_producer(node.inputs[0], "Add");
  const Node* const product =
      sole_producer(sum != nullptr ? sum->inputs[0] : node.inputs[0], "MatMul");
  if (product == nullptr || producer(product->inputs[0], "Reshape") == nullptr) return false;

  const std::optional<Shape>& weights = product->inputs[1]->shape;
  if (!weights || weights->size() != 2 || !to_numbers(*weights) ||
      (sum != nullptr && sum->inputs[1]->shape != Shape{(*weights)[1]}))
    return false;
  Edge* const rows = reshape_rows(rewriter, node, product->inputs[0], *weights);
  if (rows == nullptr) return false;

  Node result{.op_type = "MatMul", .name = product->name, .inputs = {rows, product->inputs[1]}};
  if (sum != nullptr)
    result = {.op_type = "Add", .inputs = {rewriter.emit(node, result), sum->inputs[1]}};
  rewriter.replace(node, std::move(result));
  return true;
}

/// A densely connected network joins ever longer lists. Built each on the last, they grow in place.
void extend_concats(Rewriter& rewriter) {
  std::map<std::pair<Index, std::vector<Edge*>>, Edge*> joined;
  rewriter.for_each_node([&](Node& node) {
    if (!node.is("Concat")) return;
    auto list = std::pair(node.attributes.get<Index>("axis"), node.inputs);
    joined[list] = node.output();

    list.second.pop_back();
    if (const auto prefix = joined.find(list); prefix != joined.end()) {
      rewriter.replace(node, {.op_type = "Concat",
                              .attributes = node.attributes,
                              .inputs = {prefix->second, node.inputs.back()}});
    }
  });
}

}  // namespace

void simplify(Rewriter& rewriter) {
  rewriter.apply({{"identity", remove_identity},
                  {"transposes", join_transposes},
                  {"reshape before product", reshape_before_product},
                  {"reshapes", join_reshapes}});
  merge_repeats(rewriter);
  extend_concats(rewriter);
}

}  // namespace redshank::passes
