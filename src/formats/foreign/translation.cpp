#include "formats/foreign/translation.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "formats/onnx_types.h"
#include "formats/plain_tensor.h"
#include "graph/copy.h"
#include "ops/composite.h"
#include "ops/instance.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::formats {
namespace {

constexpr Index kOpset = 18;
constexpr Index kIrVersion = 8;

// A short layer may stand for many nodes, as a recurrent one does. No real model comes near this.
constexpr std::size_t kMostNodes = 1'000'000;

std::string axis_name(Index axis, Index rank, Index channel_axis) {
  if (axis == 0) return "batch";
  if (rank != 4) return text("axis{}", axis);
  if (axis == channel_axis) return "channels";
  return axis == (channel_axis == 1 ? 2 : 1) ? "height" : "width";
}

bool is_small(const Edge* edge) {
  if (edge == nullptr) return true;
  const Dim count = edge->shape ? product(*edge->shape) : Dim::unknown();
  return count.is_number() && count.number() <= Translation::kMostFolded;
}

/// Whether its result would share the memory of its constant.
bool is_view(const Node& node) {
  return node.is("Transpose") || node.is("Squeeze") || node.is("Unsqueeze") ||
         (node.is("Reshape") && node.inputs[0]->constant.is_dense());
}

}  // namespace

Term Translation::input(ValueInfo declaration, Index channel_axis) {
  const Index rank = declaration.shape ? std::ssize(*declaration.shape) : 0;
  check_rank(declaration.name, rank);
  for (Index axis = 0; declaration.shape && axis < rank; ++axis) {
    Dimension& dimension = (*declaration.shape)[axis];
    if (dimension.size.value_or(0) < 0) fail(ErrorCode::InvalidGraph, "has a negative size.");
    if (dimension.size) continue;

    // Other runtimes take axes of one name to be of one size.
    dimension.name =
        (inputs_.empty() ? "" : declaration.name + '_') + axis_name(axis, rank, channel_axis);
    const auto& fixed = amendments_.sizes_by_name;
    if (const auto found = fixed.find(dimension.name); found != fixed.end())
      dimension = {.size = found->second};
  }

  Edge* const edge = graph_.add_input(declaration.name, declaration.type, shape_of(declaration));
  inputs_.push_back({std::move(declaration)});
  return {*this, edge};
}

Term Translation::constant(Tensor value) {
  return {*this, graph_.add_constant(layer_ + "/constant", std::move(value))};
}

Term Translation::floats(const Floats& values) {
  return constant(tensor_of<float>(Extents{std::ssize(values)}, values));
}

Term Translation::weight(std::string name, Tensor value) {
  weights_.emplace_back(name, value);
  return {*this, graph_.add_constant(std::move(name), std::move(value))};
}

Terms Translation::add(std::string op_type, const Terms& inputs, Attributes attributes,
                       std::size_t outputs) {
  if (graph_.nodes().size() + outputs > kMostNodes)
    fail(ErrorCode::InvalidGraph, "takes the model past the limit of {} nodes.", kMostNodes);

  Node node{.op_type = std::move(op_type),
            .opset = kOpset,
            .name = layer_,
            .attributes = std::move(attributes)};
  for (const Term& input : inputs) node.inputs.push_back(input.edge());
  while (!node.inputs.empty() && node.inputs.back() == nullptr) node.inputs.pop_back();
  while (node.outputs.size() < outputs)
    node.outputs.push_back(graph_.add_edge(text("{}/{}", layer_, node.op_type)));

  ops::check_arity(*ops::find_definition(node), node);
  const ops::Instance instance(node);
  instance.infer(std::vector<const Fact*>(node.inputs.begin(), node.inputs.end()),
                 std::vector<Fact*>(node.outputs.begin(), node.outputs.end()));

  Terms results;
  for (Edge* const output : node.outputs) {
    graph_.name_unknown_dims(*output);
    results.emplace_back(*this, output);
  }
  if (!fold(node, instance)) graph_.add_node(std::move(node));
  return results;
}

bool Translation::fold(const Node& node, const ops::Instance& instance) {
  Edge& first = *node.outputs[0];
  if (Tensor sizes = node.outputs.size() == 1 ? first.known_elements() : Tensor()) {
    static_cast<Fact&>(first) = Fact::of(std::move(sizes));
    return true;
  }

  if (!node.reads_only_constants() || instance.data_dependent() != nullptr ||
      dynamic_cast<const ops::CompositeOperator*>(&instance.op()) != nullptr)
    return false;

  if (is_view(node)) {
    first.name = node.inputs[0]->name;
  } else if (!std::ranges::all_of(node.inputs, is_small) ||
             !std::ranges::all_of(node.outputs, is_small)) {
    return false;
  }
  return instance.evaluate(std::vector<const Fact*>(node.inputs.begin(), node.inputs.end()),
                           std::vector<Fact*>(node.outputs.begin(), node.outputs.end()), crew_);
}

Term Translation::transposed(Term value, const Integers& order) {
  Term& result = transposed_[{value.edge(), order}];
  if (!result) result = value.apply("Transpose", {}, {{"perm", order}});
  return result;
}

Term Translation::with_rank(Term value, Index rank) {
  if (value.has_rank()) return value;
  value.edge()->shape = Shape(rank, Dim::unknown());
  graph_.name_unknown_dims(*value.edge());
  return value;
}

void Translation::name(Term value, std::string name) const {
  const Node* const producer = value.edge()->producer;
  if (producer != nullptr && producer->name == layer_) value.edge()->name = std::move(name);
}

/// A size that is an input's takes its name.
ValueInfo Translation::describe(const std::string& name, const Edge& output) const {
  ValueInfo info{name, output.type};
  if (!output.shape) return info;

  std::vector<Dimension>& shape = info.shape.emplace();
  for (const Dim dim : *output.shape) {
    shape.push_back(dim.is_number() ? Dimension{.size = dim.number()} : Dimension{});
    for (std::size_t i = 0; i < inputs_.size() && !dim.is_number(); ++i) {
      const auto& declared = inputs_[i].info.shape;
      const auto& proved = graph_.inputs()[i]->shape;
      for (std::size_t axis = 0; declared && proved && axis < declared->size(); ++axis) {
        if ((*proved)[axis] == dim) shape.back() = (*declared)[axis];
      }
    }
  }
  return info;
}

Document Translation::finish(std::string graph_name) const {
  std::unordered_set<const Edge*> needed;
  const auto is_needed = [&](const Node& node) {
    return std::ranges::any_of(node.outputs, [&](Edge* edge) { return needed.contains(edge); });
  };
  for (const auto& [name, value] : outputs_) needed.insert(value.edge());
  for (const Node& node : std::views::reverse(graph_.nodes())) {
    if (is_needed(node)) needed.insert(node.inputs.begin(), node.inputs.end());
  }

  Document document;
  Graph& graph = document.graph;
  EdgeCopies copies(graph);

  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const ValueInfo& info = inputs_[i].info;
    copies.set(graph_.inputs()[i], graph.add_input(info.name, info.type, checked_shape(info)));
  }
  for (const Node& node : graph_.nodes()) {
    if (is_needed(node)) graph.add_node(copies.of(node));
  }

  document.interface = {std::move(graph_name), inputs_};
  for (const auto& [name, value] : outputs_) {
    graph.add_output(copies.of(value.edge()));
    document.interface.outputs.push_back({describe(name, *value.edge())});
  }
  document.ir_version = kIrVersion;
  document.opsets[""] = kOpset;
  document.metadata.producer_name = "Redshank";
  document.producer_version = REDSHANK_VERSION;
  document.is_translated = true;
  document.original_weights = weights_;
  return document;
}

}  // namespace redshank::formats
