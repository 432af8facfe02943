#include "graph/graph.h"

#include <algorithm>
#include <utility>

#include "base/element_types.h"

namespace redshank {
namespace {

/// Enters input `index` of a node among its edge's consumers.
void link(Node& node, std::size_t index) {
  Edge* const edge = node.inputs[index];
  if (edge == nullptr) return;
  node.consumer_places[index] = edge->consumers.size();
  edge->consumers.push_back(&node);
  edge->consumer_inputs.push_back(index);
}

/// Takes a consumer out by moving the last into its place, so that an edge may have any number.
void unlink(Edge& edge, std::size_t place) {
  Node* const moved = edge.consumers[place] = edge.consumers.back();
  const std::size_t input = edge.consumer_inputs[place] = edge.consumer_inputs.back();
  edge.consumers.pop_back();
  edge.consumer_inputs.pop_back();
  if (place < edge.consumers.size()) moved->consumer_places[input] = place;
}

}  // namespace

Fact Fact::of(Tensor constant) {
  return {.type = constant.type(),
          .shape = to_shape(constant.shape()),
          .constant = std::move(constant)};
}

Tensor Fact::known_elements() const {
  constexpr TypeSet kTracked{kIndices, ElementType::Bool};
  const std::optional<Extents> sizes = shape ? to_numbers(*shape) : std::nullopt;
  const std::optional<Extents> numbers = elements ? to_numbers(*elements) : std::nullopt;
  if (!sizes || !numbers || !kTracked.contains(type)) return {};

  Tensor value = Tensor::allocate(type, *sizes);
  visit_type<kTracked>(type, [&]<typename T>(std::type_identity<T>) {
    std::ranges::transform(*numbers, static_cast<T*>(value.data()),
                           [](Index number) { return static_cast<T>(number); });
  });
  return value;
}

void Edge::set_type(ValueType value_type) {
  type = value_type.element;
  containers = std::move(value_type.containers);
  if (!containers.empty()) shape = Shape{};
}

bool Node::reads_only_constants() const {
  return std::ranges::all_of(inputs,
                             [](const Edge* edge) { return edge == nullptr || edge->constant; });
}

bool Node::is_used() const {
  return std::ranges::any_of(outputs,
                             [](const Edge* edge) { return edge != nullptr && edge->is_used(); });
}

std::vector<Body> Node::bodies() const {
  std::vector<Body> found;
  for (const auto& [attribute, value] : attributes.entries()) {
    if (const Body* body = std::get_if<Body>(&value)) found.push_back(*body);
  }
  return found;
}

std::string Node::qualified_type() const {
  return domain.empty() ? op_type : domain + '.' + op_type;
}

std::string Node::label() const {
  // The name of an internal operator would mean nothing to the model's author.
  const std::string kind = domain == kInternalDomain ? "Node" : op_type;
  if (!name.empty()) return text("{} '{}'", kind, name);
  const auto named =
      std::ranges::find_if(outputs, [](const Edge* edge) { return edge != nullptr; });
  return named != outputs.end() ? text("{} (making '{}')", kind, (*named)->name) : kind;
}

Graph::Graph() : symbols_(std::make_unique<SymbolTable>()) {}
Graph::Graph(Graph&& other) noexcept = default;
Graph& Graph::operator=(Graph&& other) noexcept = default;
Graph::~Graph() = default;

Edge* Graph::add_edge(std::string name) {
  Edge& edge = edges_.emplace_back();
  edge.name = std::move(name);
  return &edge;
}

Edge* Graph::add_constant(std::string name, Tensor value) {
  Edge* edge = add_edge(std::move(name));
  static_cast<Fact&>(*edge) = Fact::of(std::move(value));
  return edge;
}

Edge* Graph::add_input(std::string name, ElementType type, std::optional<Shape> shape) {
  return add_input(std::move(name), ValueType{type}, std::move(shape));
}

Edge* Graph::add_input(std::string name, ValueType type, std::optional<Shape> shape) {
  Edge* edge = add_edge(std::move(name));
  edge->shape = std::move(shape);
  edge->set_type(std::move(type));
  name_unknown_dims(*edge);
  inputs_.push_back(edge);
  return edge;
}

void Graph::add_output(Edge* edge) {
  ++edge->output_uses;
  output_places_[edge].push_back(outputs_.size());
  outputs_.push_back(edge);
}

Node& Graph::add_node(Node node, Node* before) {
  const auto position =
      nodes_.insert(before != nullptr ? before->position : nodes_.end(), std::move(node));
  Node& added = *position;
  added.position = position;

  added.consumer_places.resize(added.inputs.size());
  for (std::size_t i = 0; i < added.inputs.size(); ++i) link(added, i);
  for (Edge* output : added.outputs) {
    if (output != nullptr) output->producer = &added;
  }
  return added;
}

void Graph::remove_node(Node& node) {
  for (std::size_t i = 0; i < node.inputs.size(); ++i) set_input(node, i, nullptr);
  for (std::size_t i = 0; i < node.outputs.size(); ++i) set_output(node, i, nullptr);
  nodes_.erase(node.position);
}

void Graph::set_input(Node& node, std::size_t index, Edge* edge) {
  if (index >= node.inputs.size()) {
    node.inputs.resize(index + 1);
    node.consumer_places.resize(index + 1);
  }

  const std::size_t place = node.consumer_places[index];
  Edge* const old = std::exchange(node.inputs[index], edge);
  link(node, index);
  if (old == nullptr) return;
  unlink(*old, place);
  if (!old->is_used()) old->constant = {};
}

void Graph::set_output(Node& node, std::size_t index, Edge* edge) {
  if (index >= node.outputs.size()) node.outputs.resize(index + 1);
  Edge* const old = std::exchange(node.outputs[index], edge);
  if (old != nullptr && old->producer == &node) old->producer = nullptr;
  if (edge != nullptr) edge->producer = &node;
}

void Graph::replace_uses(Edge* old, Edge* replacement) {
  const std::vector<Node*> consumers = std::exchange(old->consumers, {});
  const std::vector<std::size_t> inputs = std::exchange(old->consumer_inputs, {});
  for (std::size_t use = 0; use < consumers.size(); ++use) {
    consumers[use]->inputs[inputs[use]] = replacement;
    link(*consumers[use], inputs[use]);
  }

  if (const auto places = output_places_.extract(old)) {
    for (const std::size_t place : places.mapped()) {
      outputs_[place] = replacement;
      output_places_[replacement].push_back(place);
    }
    replacement->output_uses += std::exchange(old->output_uses, 0);
  }
  old->constant = {};
}

void Graph::name_unknown_dims(Edge& edge) {
  if (!edge.shape) return;
  for (std::size_t axis = 0; axis < edge.shape->size(); ++axis) {
    if (!(*edge.shape)[axis].is_unknown()) continue;
    (*edge.shape)[axis] = symbols_->make_symbol();
    origins_.push_back({&edge, axis});
  }
}

void Graph::drop_unused_constants() {
  for (Edge& edge : edges_) {
    if (!edge.is_used()) edge.constant = {};
  }
}

void for_each_nested_node(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node& node : graph.nodes()) {
    visit(node);
    for (const Body& body : node.bodies()) for_each_nested_node(*body, visit);
  }
}

}  // namespace redshank
