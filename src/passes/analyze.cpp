// The first walk through a graph, after which every edge has its facts.

#include <algorithm>
#include <map>
#include <unordered_set>

#include "ops/instance.h"
#include "ops/registry.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "value/tensor.h"

namespace redshank::passes {
namespace {

Node cast_node(Edge* input, ElementType to) {
  return {.op_type = "Cast", .attributes = {{"to", static_cast<Index>(to)}}, .inputs = {input}};
}

bool is_narrow(const Edge* edge) { return edge != nullptr && kNarrowFloats.contains(edge->type); }

class Analysis {
 public:
  Analysis(Rewriter& rewriter, bool fold_shapes)
      : rewriter_(rewriter), graph_(rewriter.graph), fold_shapes_(fold_shapes) {}

  void visit(Node& node) {
    const ops::Definition* const definition = ops::find_definition(node.domain, node.op_type);
    if (definition == nullptr || node.opset < definition->since) {
      std::string name = node.domain.empty() ? node.op_type : node.domain + '.' + node.op_type;
      if (definition != nullptr) name += text(" of opset {}", node.opset);
      ++unknown_[name];
      return;
    }

    ops::on_behalf_of(node, [&] {
      if (definition->upgrade != nullptr) definition->upgrade(graph_, node);
      ops::check_arity(*definition, node);
    });

    // Nothing can be said of what follows something unsupported, but that its operator is known.
    const auto is_lost = [](const Edge* edge) {
      return edge != nullptr && edge->type == ElementType::Undefined;
    };
    if (std::ranges::any_of(node.inputs, is_lost)) return;

    const ElementType narrow = should_widen(node) ? widen_inputs(node) : ElementType::Undefined;
    try {
      rewriter_.infer(node);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::NotImplemented) throw;
      refuse(node, error);
      return;
    }
    if (narrow != ElementType::Undefined) narrow_outputs(node, narrow);
    if (!expand(node) && !rewriter_.fold(node) && fold_shapes_) fold_elements(node);
  }

  /// Throws if the model cannot run.
  void report(std::vector<std::string> missing) const {
    for (const auto& [name, count] : unknown_) {
      missing.push_back(count > 1 ? text("the operator {} ({} nodes)", name, count)
                                  : "the operator " + name);
    }
    for (const auto& [reason, example] : refused_) missing.push_back(example);
    if (missing.empty()) return;

    std::string message = "Redshank cannot run this model, as it does not support:";
    for (const std::string& item : missing) message += "\n  - " + item;
    throw Error(unknown_.empty() ? ErrorCode::NotImplemented : ErrorCode::InvalidGraph, message);
  }

 private:
  void refuse(const Node& node, const Error& error) {
    const std::string reason = std::string(error.what()).substr(node.label().size());
    refused_.try_emplace(node.op_type + reason, node.label() + ", which" + reason);
    for (Edge* output : node.outputs) {
      if (output != nullptr) static_cast<Fact&>(*output) = {};
    }
  }

  bool expand(Node& node) {
    const ops::Instance instance(node);
    const auto* composite = dynamic_cast<const ops::CompositeOperator*>(&instance.op());
    if (composite == nullptr) return false;
    rewriter_.bypass(node, composite->expand(graph_, node, [&](Node part) {
      return rewriter_.emit(node, std::move(part));
    }));
    return true;
  }

  /// Replaces the end of a chain of shape arithmetic by a constant or by one node of expressions.
  void fold_elements(Node& node) {
    const Edge* const output = node.outputs.size() == 1 ? node.output() : nullptr;
    if (output == nullptr || !output->elements || !output->shape ||
        output->type != ElementType::Int64)
      return;
    const std::optional<Extents> shape = to_numbers(*output->shape);
    if (!shape || std::ranges::any_of(*output->elements, &Dim::is_unknown)) return;
    if (Edge* const folded = emit_dims(rewriter_, node, *shape, *output->elements))
      rewriter_.bypass(node, folded);
  }

  // Float16 and bfloat16 are computed in float32. A region of such nodes passes float32 from one to
  // the next, and the casts back that nothing needs are removed as dead.

  [[nodiscard]] bool should_widen(const Node& node) const {
    if (std::ranges::none_of(node.inputs, is_narrow) || node.is("Cast") || node.is("CastLike"))
      return false;
    if (std::ranges::any_of(node.inputs, [&](Edge* edge) { return computed_wide_.contains(edge); }))
      return true;
    try {
      const ops::Instance instance(node);
      return false;
    } catch (const Error& error) {
      return error.code() == ErrorCode::NotImplemented;
    }
  }

  ElementType widen_inputs(Node& node) {
    ElementType narrow = ElementType::Undefined;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      Edge* const input = node.inputs[i];
      if (!is_narrow(input)) continue;
      if (i == 0 || node.inputs[0]->type != ElementType::Float32) narrow = input->type;

      Edge* const wide = computed_wide_.contains(input)
                             ? input->producer->inputs[0]
                             : rewriter_.emit(node, cast_node(input, ElementType::Float32));
      graph_.set_input(node, i, wide);
    }
    return narrow;
  }

  void narrow_outputs(Node& node, ElementType narrow) {
    const auto after = std::next(node.position);
    Node* const before = after != graph_.nodes().end() ? &*after : nullptr;

    // The statistics of a layer normalisation are float32 whatever it normalises.
    const std::size_t count = node.is("LayerNormalization") ? 1 : node.outputs.size();
    for (std::size_t i = 0; i < count; ++i) {
      Edge* const output = node.outputs[i];
      if (output == nullptr || output->type != ElementType::Float32) continue;

      Edge* const wide = graph_.add_edge(output->name);
      static_cast<Fact&>(*wide) = *output;
      output->type = narrow;
      graph_.set_output(node, i, wide);
      Node cast = cast_node(wide, narrow);
      cast.outputs = {output};
      graph_.add_node(std::move(cast), before);
      computed_wide_.insert(output);
    }
  }

  Rewriter& rewriter_;
  Graph& graph_;
  bool fold_shapes_;
  std::map<std::string, int> unknown_;
  std::map<std::string, std::string> refused_;     // one example for each reason
  std::unordered_set<const Edge*> computed_wide_;  // the results of the casts back
};

}  // namespace

void analyze(Rewriter& rewriter, std::vector<std::string> missing, bool fold_shapes) {
  Analysis analysis(rewriter, fold_shapes);
  rewriter.for_each_node([&](Node& node) { analysis.visit(node); });
  analysis.report(std::move(missing));
}

void remove_dead_nodes(Rewriter& rewriter) {
  rewriter.for_each_node([&](Node& node) { rewriter.remove_if_unused(node); });
}

}  // namespace redshank::passes
