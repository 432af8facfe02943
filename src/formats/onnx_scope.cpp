#include "formats/onnx_scope.h"

#include "formats/onnx_fields.h"
#include "formats/onnx_graph.h"
#include "formats/onnx_types.h"
#include "formats/protobuf.h"
#include "ops/custom.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::formats {
namespace {

// Reading, analysis and running all recurse into bodies.
constexpr int kDeepestNesting = 64;

// Functions that each call the next twice make a tiny file stand for an enormous graph.
constexpr std::size_t kMostInlinedNodes = 500'000;
constexpr std::size_t kMostInlinedBytes = std::size_t{1} << 31;

void check_domain(const StoredNode& stored) {
  const std::string& domain = stored.node.domain;
  if (domain == kInternalDomain) {
    fail(ErrorCode::InvalidGraph, "{} is in the domain '{}', which is for Redshank's own use.",
         stored.label(), domain);
  }
  if (stored.node.opset < 1) {
    fail(ErrorCode::InvalidGraph,
         "{} is in the domain '{}', of which the model imports no version.", stored.label(),
         domain.empty() ? "ai.onnx" : domain);
  }
}

void check_nothing_is_lost(const StoredNode& stored) {
  if (stored.node.attributes.entries().size() == stored.attributes.size()) return;
  fail(ErrorCode::NotImplemented,
       "{} has a list of tensors, graphs or types as an attribute, which Redshank cannot write.",
       stored.label());
}

void check_call(const StoredNode& call, const Function& callee, const Frame& caller) {
  if (caller.is_within(callee)) {
    fail(ErrorCode::InvalidGraph, "The function '{}' calls itself, which ONNX does not allow.",
         callee.name);
  }
  if (call.inputs.size() > callee.inputs.size() || call.outputs.size() > callee.outputs.size()) {
    fail(ErrorCode::InvalidGraph,
         "{} has {} inputs and {} outputs, but its function has only {} and {}.", call.label(),
         call.inputs.size(), call.outputs.size(), callee.inputs.size(), callee.outputs.size());
  }
}

}  // namespace

Scope::Scope(Scope& outer, const Frame& frame, Graph& graph, Captures* captures)
    : reading_(outer.reading_),
      frame_(frame),
      graph_(graph),
      outer_(&outer),
      depth_(outer.depth_ + 1),
      is_inlined_(outer.is_inlined_ || frame.function != nullptr),
      captures_(captures) {
  if (depth_ > kDeepestNesting) {
    fail(ErrorCode::InvalidGraph, "The model nests subgraphs and functions more than {} deep.",
         kDeepestNesting);
  }
}

Scope::Definition& Scope::declare(std::string_view name) {
  if (name.empty()) {
    fail(ErrorCode::InvalidGraph, "The graph has an input or a weight with no name.");
  }
  const auto [position, is_new] = definitions_.try_emplace(name);
  if (!is_new) fail(ErrorCode::InvalidGraph, "The graph defines '{}' twice.", name);
  return position->second;
}

void Scope::define(std::string_view name, Edge* edge) { declare(name).edge = edge; }

void Scope::define_constant(std::string_view name, Tensor value) {
  reading_.constant_bytes += footprint(value).size();
  define(name, graph_.add_constant(std::string(name), std::move(value)));
}

void Scope::add_nodes(std::span<const std::string_view> nodes) {
  definitions_.reserve(definitions_.size() + nodes.size());
  nodes_.reserve(nodes.size());
  for (const std::string_view node : nodes) declare_node(node);
  for (std::size_t root = 0; root < nodes_.size(); ++root) add_in_order(root);
}

void Scope::suggest_custom_types(const StoredGraph& stored) {
  if (!has_custom_) return;
  for (const std::uint32_t list : {GraphProto::kValueInfo, GraphProto::kOutput}) {
    for (const std::string_view declaration : find_all(stored.bytes, list)) {
      const auto found = definitions_.find(find_bytes(declaration, ValueInfoProto::kName));
      Edge* const edge = found != definitions_.end() ? found->second.edge : nullptr;
      if (edge != nullptr && edge->producer != nullptr && edge->producer->custom)
        edge->type = read_declaration(declaration).type;
    }
  }
}

void Scope::add_outputs(std::span<const std::string_view> declarations) {
  for (const std::string_view declaration : declarations) {
    const std::string_view name = find_bytes(declaration, ValueInfoProto::kName);
    Edge* const edge = edge_called({&frame_, name}).value_or(nullptr);
    if (edge == nullptr) {
      fail(ErrorCode::InvalidGraph, "Nothing in the graph defines its output '{}'.", name);
    }
    graph_.add_output(edge);
  }
  graph_.drop_unused_constants();
}

Interface Scope::describe(const StoredGraph& stored) const {
  const auto edge_in = [&](std::string_view message, std::uint32_t name) -> const Edge* {
    const auto found = definitions_.find(find_bytes(message, name));
    return found != definitions_.end() ? found->second.edge : nullptr;
  };

  Document& document = *reading_.document;
  for (const std::string_view hint : find_all(stored.bytes, GraphProto::kValueInfo)) {
    const Edge* const edge = edge_in(hint, ValueInfoProto::kName);
    if (edge != nullptr) document.hints[edge] = read_declaration(hint);
  }
  for (const std::string_view sparse : find_all(stored.bytes, GraphProto::kSparseInitializer)) {
    document.sparse.insert(
        edge_in(find_bytes(sparse, SparseTensorProto::kValues), TensorProto::kName));
  }

  std::unordered_map<const Edge*, std::string_view> inputs;
  for (const std::string_view input : stored.inputs) {
    inputs.try_emplace(edge_in(input, ValueInfoProto::kName), input);
  }

  Interface interface{.name = std::string(find_bytes(stored.bytes, GraphProto::kName))};
  for (const Edge* edge : graph_.inputs()) {
    if (inputs.contains(edge)) interface.inputs.push_back(read_whole_declaration(inputs[edge]));
  }
  for (const std::string_view output : stored.outputs) {
    interface.outputs.push_back(read_whole_declaration(output));
  }
  return interface;
}

void Scope::declare_node(std::string_view bytes) {
  StoredNode stored = read_node(bytes, frame_);
  charge(1, frame_.name.size());
  for (const StoredAttribute& attribute : stored.attributes) {
    if (!attribute.new_name.empty()) charge(0, attribute.bytes.size());
  }

  Node& node = stored.node;
  node.custom = ops::find_custom(reading_.source.amendments().operators, node.domain, node.op_type);
  if (node.custom) node.opset = std::max<Index>(node.opset, 1);  // its domain need not be imported
  has_custom_ |= node.custom != nullptr;

  const Function* const callee = callee_of(stored);
  if (callee != nullptr) {
    check_call(stored, *callee, frame_);
  } else {
    check_domain(stored);
    read_attributes(stored, reading_.source, reading_.ownership);
    if (reading_.document != nullptr) check_nothing_is_lost(stored);
  }

  if (callee == nullptr && stored.node.is("Constant")) {
    Tensor value = constant_value(stored);
    define_constant(stored.outputs[0], std::move(value));
    return;
  }
  for (const std::string_view name : stored.outputs) {
    if (!name.empty()) declare(name).node = nodes_.size();
  }
  nodes_.push_back({std::move(stored), callee});
}

/// The function that a node calls, or null. None takes the place of an operator.
const Function* Scope::callee_of(const StoredNode& stored) const {
  const Node& node = stored.node;
  const auto found = reading_.functions.find({node.domain, node.op_type, stored.overload});
  if (found == reading_.functions.end() || node.is("Constant")) return nullptr;

  const ops::Definition* const definition = ops::find_definition(node);
  const bool is_operator =
      definition != nullptr && node.domain != kInternalDomain && node.opset >= definition->since;
  return is_operator ? nullptr : &found->second;
}

/// Counts what is read, if it is read because of a call.
void Scope::charge(std::size_t nodes, std::size_t bytes) {
  if (!is_inlined_) return;
  reading_.inlined_nodes += nodes;
  reading_.inlined_bytes += bytes;
  if (reading_.inlined_nodes > kMostInlinedNodes || reading_.inlined_bytes > kMostInlinedBytes) {
    fail(ErrorCode::InvalidGraph, "The model's functions expand to more than {} nodes or {} bytes.",
         kMostInlinedNodes, kMostInlinedBytes);
  }
}

/// The innermost definition of a name and its scope, or nulls.
std::pair<const Scope*, const Scope::Definition*> Scope::find(const Name& name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (&scope->frame_ != name.first) continue;
    const auto found = scope->definitions_.find(name.second);
    if (found != scope->definitions_.end()) return {scope, &found->second};
  }
  return {};
}

/// The edge of this graph that has a name's value, which is null for an absent input. Nothing, if
/// no value has that name yet.
std::optional<Edge*> Scope::edge_called(const Name& name) {
  const auto [scope, definition] = find(name);
  if (definition == nullptr) return std::nullopt;
  if (definition->is_absent()) return nullptr;
  if (&scope->graph_ != &graph_) return capture(name);
  return definition->node == kNoNode ? std::optional(definition->edge) : std::nullopt;
}

Edge* Scope::capture(const Name& name) {
  if (captures_ == nullptr) return outer_->capture(name);

  const auto [entry, is_new] = captures_->positions.try_emplace(name, captures_->names.size());
  if (is_new) captures_->names.push_back(name);
  captures_->complete(graph_, declared_inputs_);
  return graph_.inputs()[declared_inputs_ + entry->second];
}

void Scope::Captures::complete(Graph& body, std::size_t declared) const {
  for (std::size_t i = body.inputs().size() - declared; i < names.size(); ++i) {
    body.add_input(std::string(names[i].second), ElementType::Undefined, std::nullopt);
  }
}

/// A depth-first search that resolves each node's inputs in turn, and so leaves the nodes of a
/// sorted file in their order. Its stack is explicit because a graph may be very deep.
void Scope::add_in_order(std::size_t root) {
  if (nodes_[root].mark == Pending::Mark::Added) return;

  for (SmallVector<std::size_t> stack{root}; !stack.empty();) {
    Pending& pending = nodes_[stack.back()];
    if (pending.mark == Pending::Mark::Waiting) open(pending);

    if (const std::size_t producer = resolve_inputs(pending); producer != kNoNode) {
      stack.push_back(producer);
    } else {
      add(pending);
      stack.pop_back();
    }
  }
}

/// Reads a node's bodies, and so learns all that it depends on.
void Scope::open(Pending& pending) {
  pending.mark = Pending::Mark::Open;
  StoredNode& stored = pending.stored;

  Captures captures;
  std::vector<std::pair<Body, std::size_t>> bodies;
  for (const StoredBody& stored_body : stored.bodies) {
    const Body body = std::make_shared<Graph>();
    Scope inner(*this, *stored_body.frame, *body, &captures);
    const StoredGraph parts = read_parts(stored_body.bytes, reading_);
    inner.read_body(parts);
    if (reading_.document != nullptr) reading_.document->bodies[body] = inner.describe(parts);
    stored.node.attributes.set(std::string(stored_body.name), body);
    bodies.emplace_back(body, inner.declared_inputs_);
  }
  for (const auto& [body, declared] : bodies) captures.complete(*body, declared);

  for (const std::string_view name : stored.inputs) pending.reads.emplace_back(&frame_, name);
  pending.reads.insert(pending.reads.end(), captures.names.begin(), captures.names.end());
  stored.node.captures = captures.names.size();
}

/// Finds edges for a node until one has a producer that must be added first, which it returns.
std::size_t Scope::resolve_inputs(Pending& pending) {
  std::vector<Edge*>& edges = pending.stored.node.inputs;
  while (edges.size() < pending.reads.size()) {
    const Name& name = pending.reads[edges.size()];
    if (const std::optional<Edge*> edge = name.second.empty() ? nullptr : edge_called(name)) {
      edges.push_back(*edge);
      continue;
    }

    const auto [scope, definition] = find(name);
    if (scope != this) {
      fail(ErrorCode::InvalidGraph, "{} reads '{}', which nothing in the graph defines{}.",
           pending.stored.label(), name.second, scope != nullptr ? " before the call" : "");
    }
    if (nodes_[definition->node].mark == Pending::Mark::Open) {
      fail(ErrorCode::InvalidGraph, "The graph has a cycle: {} reads '{}', which depends on it.",
           pending.stored.label(), name.second);
    }
    return definition->node;
  }
  return kNoNode;
}

void Scope::add(Pending& pending) {
  pending.mark = Pending::Mark::Added;
  if (pending.callee != nullptr) {
    inline_call(pending);
    return;
  }

  Node& node = pending.stored.node;
  const auto captures = node.inputs.end() - static_cast<Index>(node.captures);
  auto end = captures;
  while (end != node.inputs.begin() && end[-1] == nullptr) --end;
  node.inputs.erase(end, captures);

  for (const std::string_view name : pending.stored.outputs) {
    node.outputs.push_back(name.empty() ? nullptr : graph_.add_edge(std::string(name)));
    if (!name.empty()) definitions_.at(name) = {node.outputs.back()};
  }
  graph_.add_node(std::move(node));
}

void Scope::read_body(const StoredGraph& stored) {
  for (const auto& [name, value] : stored.initializers) define_constant(name, value);

  // Old exporters list every weight as an input too.
  std::vector<std::string_view> inputs = stored.inputs;
  std::erase_if(inputs, [&](std::string_view input) {
    return defines(find_bytes(input, ValueInfoProto::kName));
  });
  for (const std::string_view input : inputs) {
    const ValueInfo info = read_declaration(input);
    define(find_bytes(input, ValueInfoProto::kName),
           graph_.add_input(info.name, ValueType{info.type, info.containers}, shape_of(info)));
  }
  declared_inputs_ = inputs.size();

  add_nodes(stored.nodes);
  suggest_custom_types(stored);
  add_outputs(stored.outputs);
}

void Scope::inline_call(const Pending& call) {
  const StoredNode& stored = call.stored;
  const Function& function = *call.callee;
  Frame frame{.opsets = function.opsets,
              .function = &function,
              .caller = &frame_,
              .name = stored.node.name.empty() ? stored.node.op_type : stored.node.name};
  bind_arguments(stored, frame);

  Scope inner(*this, frame, graph_, nullptr);
  inner.charge(0, function.size);
  for (std::size_t i = 0; i < function.inputs.size(); ++i) {
    inner.define(function.inputs[i], stored.node.input(i));
  }
  inner.add_nodes(function.nodes);

  for (std::size_t i = 0; i < stored.outputs.size(); ++i) {
    if (stored.outputs[i].empty()) continue;
    Edge* const edge = inner.edge_called({&frame, function.outputs[i]}).value_or(nullptr);
    if (edge == nullptr) {
      fail(ErrorCode::InvalidGraph, "{} needs the output '{}', which its function does not define.",
           stored.label(), function.outputs[i]);
    }
    definitions_.at(stored.outputs[i]) = {edge};
  }
}

}  // namespace redshank::formats
