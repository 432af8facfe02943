#include "passes/rewriter.h"

#include <algorithm>
#include <vector>

#include "value/tensor.h"

namespace redshank::passes {
namespace {

// Folding may make a model this many elements larger at each node. Beyond it, the node stays.
constexpr Index kMostFoldedGrowth = Index{1} << 22;

// A node this small costs no more to fold than to keep, and may be working out a shape.
constexpr Index kMostFreeElements = 256;

// Real models settle in three or four sweeps. This bounds the time that any model can take.
constexpr int kMostSweeps = 16;

struct Facts {
  explicit Facts(const Node& node)
      : inputs(node.inputs.begin(), node.inputs.end()),
        outputs(node.outputs.begin(), node.outputs.end()) {}

  std::vector<const Fact*> inputs;
  std::vector<Fact*> outputs;
};

/// The elements in some edges, if their shapes are all numbers.
std::optional<Index> count_elements(std::span<Edge* const> edges) {
  Dim count = 0;
  for (const Edge* edge : edges) {
    if (edge != nullptr) count = count + (edge->shape ? product(*edge->shape) : Dim::unknown());
  }
  return count.is_number() ? std::optional(count.number()) : std::nullopt;
}

/// Takes the cost of a step from the allowance, if it can.
bool pay(const ops::Instance& instance, const ops::Binding& binding, FoldingAllowance& allowance) {
  double bytes = 0;
  double operations = binding.flops;
  for (std::size_t i = binding.looks_up ? 1 : 0; i < binding.inputs.size(); ++i) {
    if (binding.inputs[i].fact != nullptr && instance.uses[i].by_step)
      operations += static_cast<double>(binding.inputs[i].layout.size());
  }

  for (std::size_t i = 0; i < binding.outputs.size(); ++i) {
    if (!binding.outputs[i].present) continue;
    const ElementType type = instance.output_type(i).element;
    if (type == ElementType::String) return false;  // no shape tells how long they are
    const auto elements = static_cast<double>(binding.outputs[i].layout.size());
    bytes += elements * static_cast<double>(size_of(type));
    operations += elements;
  }
  return allowance.spend(bytes, operations);
}

}  // namespace

bool widens_weights(const Node& node) {
  if (!node.is("Cast") || node.outputs[0]->type != ElementType::Float32) return false;
  const Tensor& weights = node.inputs[0]->constant;
  return weights && kNarrowFloats.contains(weights.type()) && weights.shape().size() >= 2;
}

bool dequantizes_weights(const Node& node) {
  if (!node.is("DequantizeLinear") || !node.reads_only_constants()) return false;
  const Tensor& codes = node.inputs[0]->constant;
  return codes.size() > 1 || codes.shape().size() >= 2 || codes.type() == ElementType::Int32;
}

void Rewriter::for_each_node(const std::function<void(Node&)>& visit) {
  for (next_ = graph.nodes().begin(); next_ != graph.nodes().end();) visit(*next_++);
}

void Rewriter::apply(std::initializer_list<Pattern> patterns) {
  bool changed = true;
  for (int sweep = 0; changed && sweep < kMostSweeps; ++sweep) {
    changed = false;
    for_each_node([&](Node& node) {
      const auto* const fired = std::ranges::find_if(
          patterns, [&](const Pattern& pattern) { return pattern.rewrite(*this, node); });
      if (fired == patterns.end()) return;
      ++compilation.rewrites[fired->name];
      changed = true;
    });
  }
}

ops::Instance Rewriter::infer(Node& node) {
  return ops::on_behalf_of(node, [&] {
    const Facts facts(node);
    ops::Instance instance(node);
    instance.infer(facts.inputs, facts.outputs);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] == nullptr) continue;
      node.outputs[i]->set_type(instance.output_type(i));
      graph.name_unknown_dims(*node.outputs[i]);
    }
    return instance;
  });
}

bool Rewriter::fold(Node& node, Folding folding) { return fold(node, folding, nullptr); }

bool Rewriter::fold_if_allowed(Node& node, Folding folding) {
  return fold(node, folding, &compilation.allowance);
}

bool Rewriter::fold(Node& node, Folding folding, FoldingAllowance* allowance) {
  if (!node.reads_only_constants() ||
      (folding == Folding::KeepingCodes && dequantizes_weights(node)) ||
      (folding != Folding::Everything && widens_weights(node)))
    return false;

  // These work only once they are prepared. In their standard forms, they have had their chance.
  if (node.is_internal("Linear") || node.is_internal("IntegerLinear") ||
      node.is_internal("IntegerConv"))
    return false;

  const bool folded = ops::on_behalf_of(node, [&] {
    const std::optional<Index> before = count_elements(node.inputs);
    const std::optional<Index> after = count_elements(node.outputs);
    if (!before || !after || *after - *before > kMostFoldedGrowth) return false;

    const ops::Instance instance(node);
    if (instance.data_dependent() != nullptr) return false;
    const Facts facts(node);
    const bool is_free = allowance == nullptr || std::max(*before, *after) <= kMostFreeElements;
    return instance.evaluate(
        facts.inputs, facts.outputs, compilation.crew,
        [&](const ops::Binding& binding) { return is_free || pay(instance, binding, *allowance); });
  });
  if (!folded) return false;

  if (compilation.has_bodies) compilation.identities.derive(node);
  for (Edge* output : node.outputs) {
    if (output != nullptr) output->elements.reset();
  }
  for (const Edge* input : node.inputs) {
    const bool was_read =
        node.output() != nullptr && storage_of(node.output()->constant).file() == nullptr;
    if (input != nullptr && was_read) release_pages(input->constant);
  }
  remove(node);
  return true;
}

void Rewriter::fold_all(Folding folding) {
  for_each_node([&](Node& node) { fold_if_allowed(node, folding); });
}

Edge* Rewriter::emit(Node& anchor, Node addition) {
  Edge* const output =
      graph.add_edge(anchor.output() != nullptr ? anchor.output()->name : anchor.name);
  addition.outputs = {output};
  if (addition.name.empty()) addition.name = anchor.name;

  Node& added = graph.add_node(std::move(addition), &anchor);
  infer(added);
  fold(added);
  return output;
}

void Rewriter::replace(Node& node, Node replacement) {
  replacement.outputs = node.outputs;
  if (replacement.name.empty()) replacement.name = node.name;
  graph.add_node(std::move(replacement), &node);
  remove(node);
}

void Rewriter::bypass(Node& node, Edge* edge) { bypass(node, std::span(&edge, 1)); }

void Rewriter::bypass(Node& node, std::span<Edge* const> edges) {
  for (std::size_t i = 0; i < edges.size(); ++i) {
    if (node.outputs[i] != nullptr) graph.replace_uses(node.outputs[i], edges[i]);
  }
  remove(node);
}

void Rewriter::remove(Node& node) {
  std::vector<Node*> doomed{&node};
  while (!doomed.empty()) {
    Node& last = *doomed.back();
    doomed.pop_back();

    // A producer is doomed at the moment that its last use goes, and so only once.
    for (std::size_t i = 0; i < last.inputs.size(); ++i) {
      Edge* const input = last.inputs[i];
      graph.set_input(last, i, nullptr);
      if (input != nullptr && !input->is_used() && input->producer != nullptr &&
          !input->producer->is_used()) {
        doomed.push_back(input->producer);
      }
    }
    if (last.position == next_) ++next_;
    graph.remove_node(last);
  }
}

void Rewriter::remove_if_unused(Node& node) {
  if (!node.is_used()) remove(node);
}

bool Rewriter::is_input(const Edge* edge) {
  while (inputs_.size() < graph.inputs().size()) inputs_.insert(graph.inputs()[inputs_.size()]);
  return inputs_.contains(edge);
}

Edge* Rewriter::integers(std::span<const Index> values) { return constant(vector_of(values)); }

}  // namespace redshank::passes
