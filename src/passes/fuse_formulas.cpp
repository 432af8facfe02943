// Chains of elementwise operators become one formula, which passes over memory once.

#include <algorithm>

#include "ops/pointwise.h"
#include "passes/passes.h"

namespace redshank::passes {
namespace {

using compute::Formula;

// A formula's values must fit in L1 together.
constexpr std::size_t kMostValues = 20;

/// Whether `node` would compute each element of `edge` once, and nothing else needs them.
bool is_absorbable(const Edge& edge, const Node& node) {
  const std::optional<Shape>& result = node.output()->shape;
  if (edge.output_uses > 0 || !edge.shape || !result || edge.shape->size() != result->size())
    return false;
  const auto is_not_spread = [](Dim own, Dim whole) { return own != 1 || whole == 1; };
  return std::ranges::all_of(edge.consumers,
                             [&](const Node* consumer) { return consumer == &node; }) &&
         std::ranges::equal(*edge.shape, *result, is_not_spread);
}

/// Builds the formula of `outer` with the formula of `inner`, which makes one of its inputs, in
/// front.
Node compose(const Node& inner, const Formula& first, const Node& outer, const Formula& second) {
  std::vector<Edge*> inputs;
  const auto gather = [&](const Node& node, const Formula& formula) {
    for (Edge* const input : std::span(node.inputs).first(formula.inputs)) {
      if (input != inner.output() && std::ranges::count(inputs, input) == 0)
        inputs.push_back(input);
    }
  };
  gather(inner, first);
  gather(outer, second);

  Formula joined{inputs.size()};
  const auto append = [&](const Node& node, const Formula& formula) {
    const std::size_t start = joined.inputs + joined.instructions.size();
    const auto renumber = [&](std::size_t value) -> std::size_t {
      if (value >= formula.inputs) return start + value - formula.inputs;
      if (node.inputs[value] == inner.output()) return start - 1;
      return std::ranges::find(inputs, node.inputs[value]) - inputs.begin();
    };
    for (const Formula::Instruction& instruction : formula.instructions) {
      joined.instructions.push_back(
          {instruction.function, renumber(instruction.a), renumber(instruction.b)});
    }
  };
  append(inner, first);
  append(outer, second);

  Node node = ops::formula_node(joined);
  node.inputs = std::move(inputs);
  return node;
}

bool absorb_producer(Rewriter& rewriter, Node& node) {
  const std::optional<Formula> second = ops::formula_of(node);
  if (!second) return false;

  for (const Edge* const input : std::span(node.inputs).first(second->inputs)) {
    if (input->producer == nullptr || !is_absorbable(*input, node)) continue;
    const std::optional<Formula> first = ops::formula_of(*input->producer);
    if (!first ||
        first->inputs + first->instructions.size() + second->inputs + second->instructions.size() >
            kMostValues)
      continue;
    rewriter.replace(node, compose(*input->producer, *first, node, *second));
    return true;
  }
  return false;
}

}  // namespace

void fuse_formulas(Rewriter& rewriter) { rewriter.apply({{"elementwise chain", absorb_producer}}); }

}  // namespace redshank::passes
