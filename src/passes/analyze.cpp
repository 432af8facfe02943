#include "passes/analyze.h"

#include <algorithm>

#include "graph/copy.h"
#include "ops/registry.h"
#include "passes/bodies.h"
#include "passes/match.h"

namespace redshank::passes {

void Analysis::visit(Node& node) {
  const ops::Definition* const definition = ops::find_definition(node);
  if (definition == nullptr || node.opset < definition->since) {
    rewriter.compilation.gaps.add_unknown(node, definition != nullptr);
    return;
  }

  ops::on_behalf_of(node, [&] {
    check_bodies(node);
    if (definition->upgrade != nullptr) definition->upgrade(rewriter.graph, node);
    ops::check_arity(*definition, node);
  });

  // Nothing can be said of what follows something unsupported, but that its operator is known.
  if (std::ranges::any_of(node.inputs, is_lost)) return;
  if (is_control_flow(node)) {
    // A body can pack only what is a constant by the time that it is analysed.
    for (const Edge* const input : node.captured()) {
      if (input->producer != nullptr && dequantizes_weights(*input->producer))
        rewriter.fold_if_allowed(*input->producer, Folding::KeepingNarrow);
    }
    analyze_control_flow(*this, node);
    return;
  }

  try {
    infer_and_reduce(node, definition->widening);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::NotImplemented) throw;
    rewriter.compilation.gaps.add_refused(node, error);
    for (Edge* output : node.outputs) {
      if (output != nullptr) static_cast<Fact&>(*output) = {};
    }
  }
}

void Analysis::infer_and_reduce(Node& node, ops::Widening widening) {
  const ElementType narrow = widener_.widen_inputs(node, widening);
  const ops::Instance instance = rewriter.infer(node);
  widener_.narrow_outputs(node, widening, narrow);

  if (const auto* composite = dynamic_cast<const ops::CompositeOperator*>(&instance.op())) {
    expand(node, *composite);
  } else if (instance.data_dependent() == nullptr && !rewriter.fold_if_allowed(node) &&
             rewriter.compilation.optimize) {
    fold_elements(node);
  }
}

void Analysis::expand(Node& node, const ops::CompositeOperator& composite) {
  ops::on_behalf_of(node, [&] {
    Parts parts(*this, node, &node);
    composite.expand(parts);
    if (node.is_used()) {
      fail(ErrorCode::InvalidGraph, "has an output that it does not give with these inputs.");
    }
  });
  rewriter.remove(node);
}

/// Replaces the end of a chain of shape arithmetic by a constant or by one node of expressions.
void Analysis::fold_elements(Node& node) {
  const Edge* const output = node.outputs.size() == 1 ? node.output() : nullptr;
  if (output == nullptr || !output->elements || !output->shape ||
      output->type != ElementType::Int64)
    return;
  const std::optional<Extents> shape = to_numbers(*output->shape);
  if (!shape || std::ranges::any_of(*output->elements, &Dim::is_unknown)) return;
  if (Edge* const folded = emit_dims(rewriter, node, *shape, *output->elements))
    rewriter.bypass(node, folded);
}

Parts::Parts(Analysis& analysis, const Node& node, Node* place)
    : Expansion(analysis.rewriter.graph, node),
      analysis_(analysis),
      graph_(analysis.rewriter.graph),
      holder_(graph_.add_node({.op_type = "Holder"}, place)) {}

Parts::~Parts() { analysis_.rewriter.remove(holder_); }

void Parts::hold(Edge* edge) { graph_.set_input(holder_, holder_.inputs.size(), edge); }

std::vector<Edge*> Parts::insert(Node part) {
  const std::size_t first = holder_.inputs.size();
  for (Edge* output : part.outputs) hold(output);
  analysis_.visit(graph_.add_node(std::move(part), &holder_));
  return {holder_.inputs.begin() + static_cast<Index>(first), holder_.inputs.end()};
}

std::vector<Edge*> Parts::add(Node part, std::size_t outputs) {
  const std::string op_type = part.op_type;
  part.name = node().name;
  while (part.outputs.size() < outputs)
    part.outputs.push_back(
        graph_.add_edge(node().output() != nullptr ? node().output()->name : part.name));

  std::vector<Edge*> results;
  try {
    results = insert(std::move(part));
  } catch (const Error& error) {
    fail(error.code(), "cannot be computed. {}", error.what());
  }
  if (std::ranges::any_of(results, is_lost)) fail(ErrorCode::NotImplemented, "needs {}.", op_type);
  return results;
}

Edge* Parts::copy_constant(const Edge& original) {
  Edge* const edge = constant(original.constant);
  edge->name = original.name;
  edge->identity = original.identity;
  return edge;
}

std::vector<Edge*> Parts::copy(const Graph& body, std::span<Edge* const> inputs) {
  EdgeCopies copies([&](const Edge& original) {
    return original.constant ? copy_constant(original) : graph_.add_edge(original.name);
  });
  for (std::size_t i = 0; i < inputs.size(); ++i) copies.set(body.inputs()[i], inputs[i]);

  for (const Node& original : body.nodes()) {
    const std::vector<Edge*> results = insert(copies.of(original));
    for (std::size_t i = 0; i < results.size(); ++i) copies.set(original.outputs[i], results[i]);
  }

  std::vector<Edge*> outputs = body.outputs();
  for (Edge*& output : outputs) output = copies.of(output);
  return outputs;
}

std::vector<Edge*> Parts::call(const Graph& body, std::vector<Edge*> arguments) {
  check_body_inputs(body, node(), arguments.size());
  arguments.insert(arguments.end(), node().captured().begin(), node().captured().end());

  std::vector<Edge*> results;
  try {
    results = copy(body, arguments);
  } catch (const Error& error) {
    fail(error.code(), "failed in its body. {}", error.what());
  }
  if (std::ranges::any_of(results, is_lost)) fail(ErrorCode::NotImplemented, "needs its body.");
  return results;
}

void Parts::output(std::size_t i, Edge* edge) {
  Edge* const output = node().output(i);
  if (output == nullptr) return;
  if (!is_lost(output) && output->value_type() != edge->value_type()) {
    fail(ErrorCode::InvalidGraph, "computes {} for output {}, which must be {}.",
         to_string(edge->value_type()), i, to_string(output->value_type()));
  }
  graph_.replace_uses(output, edge);
}

}  // namespace redshank::passes
