#include "passes/match.h"

#include <algorithm>
#include <cmath>

#include "value/tensor.h"

namespace redshank::passes {
namespace {

std::optional<WithScalar> either_side(const Node& node) {
  for (const std::size_t i : {1, 0}) {
    Edge* const other = node.inputs[1 - i];
    if (const std::optional<float> scalar = scalar_beside(node.inputs[i], other))
      return WithScalar{other, *scalar};
  }
  return std::nullopt;
}

}  // namespace

Node* producer(const Edge* edge, std::string_view op_type) {
  return edge != nullptr && edge->producer != nullptr && edge->producer->is(op_type)
             ? edge->producer
             : nullptr;
}

Node* sole_producer(const Edge* edge, std::string_view op_type) {
  return edge != nullptr && edge->sole_consumer() != nullptr ? producer(edge, op_type) : nullptr;
}

Node* sole_producer(const Edge* edge) {
  return edge->sole_consumer() != nullptr ? edge->producer : nullptr;
}

std::optional<std::size_t> rank_of(const Edge* edge) {
  return edge->shape ? std::optional(edge->shape->size()) : std::nullopt;
}

bool same_shape(const Edge* a, const Edge* b) { return a->shape && a->shape == b->shape; }

std::optional<float> scalar_beside(const Edge* edge, const Edge* beside) {
  const Tensor& value = edge->constant;
  if (!value || value.type() != ElementType::Float32 || value.size() != 1 ||
      value.shape().size() > rank_of(beside).value_or(0)) {
    return std::nullopt;
  }
  return static_cast<float>(read_numbers(value)[0]);
}

std::optional<WithScalar> as_scaled(const Node* node) {
  if (node == nullptr) return std::nullopt;
  if (node->is("Mul")) return either_side(*node);
  if (!node->is("Div")) return std::nullopt;

  const std::optional<float> divisor = scalar_beside(node->inputs[1], node->inputs[0]);
  if (!divisor || !std::isnormal(*divisor) || !std::isnormal(1 / *divisor)) return std::nullopt;
  return WithScalar{node->inputs[0], 1 / *divisor};
}

std::optional<WithScalar> as_offset(const Node* node) {
  return node != nullptr && node->is("Add") ? either_side(*node) : std::nullopt;
}

bool is_about(double constant, double exact) {
  return std::abs(constant - exact) <= 1e-6 * std::abs(exact);
}

bool all_are(const Node& node, std::string_view attribute, Index value) {
  return std::ranges::all_of(node.attributes.get<Integers>(attribute, {}),
                             [&](Index element) { return element == value; });
}

std::optional<Integers> permutation_of(const Node& transpose) {
  const std::optional<std::size_t> known = rank_of(transpose.inputs[0]);
  if (!known) return std::nullopt;

  const auto rank = static_cast<Index>(*known);
  auto permutation = transpose.attributes.get<Integers>("perm", {});
  for (Index axis = rank - std::ssize(permutation); axis-- > 0;) permutation.push_back(axis);
  for (Index& axis : permutation) axis += axis < 0 ? rank : 0;
  return permutation;
}

Node transpose_node(Edge* input, Integers permutation) {
  return {
      .op_type = "Transpose", .attributes = {{"perm", std::move(permutation)}}, .inputs = {input}};
}

Node cast_node(Edge* input, ElementType to) {
  return {.op_type = "Cast", .attributes = {{"to", static_cast<Index>(to)}}, .inputs = {input}};
}

Node with_input(Node node, std::size_t i, Edge* edge) {
  node.inputs.resize(std::max(node.inputs.size(), i + 1));
  node.inputs[i] = edge;
  return node;
}

Edge* emit_dims(Rewriter& rewriter, Node& anchor, const Extents& shape, const Shape& elements) {
  if (const std::optional<Extents> numbers = to_numbers(elements)) {
    return rewriter.constant(tensor_of<Index>(shape, *numbers));
  }

  Extents symbols;
  for (const Dim element : elements) SymbolTable::symbols_in(element, symbols);
  std::ranges::sort(symbols);

  Node dims{.op_type = "Dims", .domain = std::string(kInternalDomain)};
  Integers axes;
  for (const Index symbol : symbols) {
    const Graph::Origin origin = rewriter.graph.origin_of(symbol);
    if (origin.edge->producer == nullptr && !rewriter.is_input(origin.edge)) return nullptr;
    dims.inputs.push_back(origin.edge);
    axes.push_back(static_cast<Index>(origin.axis));
  }
  dims.attributes = {{"shape", Integers(shape.begin(), shape.end())},
                     {"elements", std::vector<Dim>(elements.begin(), elements.end())},
                     {"symbols", Integers(symbols.begin(), symbols.end())},
                     {"axes", axes}};
  return rewriter.emit(anchor, std::move(dims));
}

std::optional<Shape> literal_target(const Node& reshape) {
  const Edge& target = *reshape.inputs[1];
  std::optional<Shape> dims = target.elements;
  if (target.constant) dims = to_shape(read_integers(target.constant));
  if (!dims || std::ranges::any_of(*dims, &Dim::is_unknown)) return std::nullopt;
  return reshape.attributes.flag("allowzero") || !dims->contains(0) ? dims : std::nullopt;
}

Edge* reshape_rows(Rewriter& rewriter, Node& reshape, Edge* rows, const Shape& weights) {
  const std::optional<Shape>& shape = reshape.output()->shape;
  std::optional<Shape> target = literal_target(reshape);
  if (weights.contains(0) || !target || !shape || shape->empty() || shape->back() != weights[1])
    return nullptr;

  // The new target reads the same sizes as the old, so their origins come before this node too.
  target->back() = weights[0];
  const Edge* const old_target = reshape.inputs[1];
  if (!old_target->constant && !old_target->producer->is_internal("Dims")) return nullptr;
  Edge* const dims = emit_dims(rewriter, reshape, {std::ssize(*target)}, *target);
  if (dims == nullptr) return nullptr;
  return rewriter.emit(
      reshape,
      {.op_type = "Reshape", .attributes = {{"allowzero", Index{1}}}, .inputs = {rows, dims}});
}

}  // namespace redshank::passes
