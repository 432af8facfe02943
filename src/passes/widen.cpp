#include "passes/widen.h"

#include <algorithm>

#include "ops/composite.h"
#include "passes/match.h"

namespace redshank::passes {
namespace {

constexpr std::string_view kRounding = "constant_rounding";

bool is_narrow(const Edge* edge) {
  return edge != nullptr && kNarrowFloats.contains(edge->type) && edge->containers.empty();
}

bool is_idle_cast(const Node& node) {
  return node.is("Cast") && ops::on_behalf_of(node, [&] {
           return node.attributes.get<Index>("to", 0) == static_cast<Index>(node.inputs[0]->type);
         });
}

}  // namespace

double constant_rounding(const Node& node) { return node.attributes.get<float>(kRounding, 0); }

bool Widener::should_widen(const Node& node) const {
  if (std::ranges::none_of(node.operands(), is_narrow)) return false;
  const bool in_region = std::ranges::any_of(
      node.operands(), [&](Edge* edge) { return computed_wide_.contains(edge); });
  try {
    // A composite that takes narrow types leaves them to its parts, as its outputs' may differ.
    const ops::Instance instance(node);
    return in_region && dynamic_cast<const ops::CompositeOperator*>(&instance.op()) == nullptr;
  } catch (const Error& error) {
    return in_region || error.code() == ErrorCode::NotImplemented;
  }
}

ElementType Widener::widen_inputs(Node& node, ops::Widening widening) {
  // Exporters leave casts that change nothing, as after a softmax. One must not end a region.
  if (is_idle_cast(node) && computed_wide_.contains(node.inputs[0])) {
    node.attributes.set("to", static_cast<Index>(ElementType::Float32));
    widening = ops::Widening::AllOutputs;
  }

  ElementType narrow = ElementType::Undefined;
  if (widening == ops::Widening::Never || !should_widen(node)) return narrow;

  // The first input of a floating-point type decides the outputs'.
  const Edge* const leader = *std::ranges::find_if(node.inputs, [](const Edge* edge) {
    return edge != nullptr && kAnyFloats.contains(edge->type);
  });
  if (is_narrow(leader)) narrow = leader->type;
  if (is_narrow(leader) && (node.is("Mul") || node.is("Div")))
    node.attributes.set(std::string(kRounding),
                        narrow == ElementType::Float16 ? 0x1p-11F : 0x1p-8F);

  const std::vector<Edge*> given(node.operands().begin(), node.operands().end());
  for (std::size_t i = 0; i < given.size(); ++i) {
    Edge* const input = given[i];
    if (!is_narrow(input)) continue;
    Edge* const wide = computed_wide_.contains(input) && input->producer != nullptr
                           ? input->producer->inputs[0]
                           : rewriter_.emit(node, cast_node(input, ElementType::Float32));
    rewriter_.graph.set_input(node, i, wide);
  }

  // A cast would keep a cache from being updated in place, and would copy all of it.
  const ops::Instance instance = ops::on_behalf_of(node, [&] { return ops::Instance(node); });
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (instance.uses[i].updated_as) rewriter_.graph.set_input(node, i, given[i]);
  }
  return narrow;
}

void Widener::narrow_outputs(Node& node, ops::Widening widening, ElementType narrow) {
  if (narrow == ElementType::Undefined) return;
  Graph& graph = rewriter_.graph;
  const auto after = std::next(node.position);
  Node* const before = after != graph.nodes().end() ? &*after : nullptr;

  const std::size_t count = widening == ops::Widening::FirstOutput ? 1 : node.outputs.size();
  for (std::size_t i = 0; i < count; ++i) {
    Edge* const output = node.outputs[i];
    if (output == nullptr || output->type != ElementType::Float32 || !output->containers.empty())
      continue;

    Edge* const wide = graph.add_edge(output->name);
    static_cast<Fact&>(*wide) = *output;
    output->type = narrow;
    graph.set_output(node, i, wide);
    Node cast = cast_node(wide, narrow);
    cast.outputs = {output};
    graph.add_node(std::move(cast), before);
    computed_wide_.insert(output);
  }
}

}  // namespace redshank::passes
