#include "passes/bodies.h"

#include <algorithm>
#include <map>
#include <optional>

#include "ops/control.h"
#include "passes/analyze.h"
#include "value/tensor.h"

namespace redshank::passes {
namespace {

using MaybeShape = std::optional<Shape>;

// A loop's body is analysed a few times over, and so a nest of them exponentially often. Within
// this many loops, nothing is assumed of the values that another carries.
constexpr int kDeepestGuess = 3;

/// What is known of a body's input. The shape is in the symbols of the graph outside.
struct Port {
  ValueType type;
  MaybeShape shape;
};

/// Whether shapes or elements are at fault. That matters only if the body runs.
bool is_about_values(const Error& error) {
  return error.code() == ErrorCode::Fail || error.code() == ErrorCode::InvalidArgument;
}

/// The numbers on which two shapes agree.
MaybeShape common_shape(const MaybeShape& a, const MaybeShape& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  Shape common = *a;
  for (std::size_t axis = 0; axis < common.size(); ++axis) {
    if (!common[axis].is_number() || common[axis] != (*b)[axis]) common[axis] = Dim::unknown();
  }
  return common;
}

MaybeShape without_axis(MaybeShape shape, Index axis) {
  if (!shape) return shape;
  const std::size_t removed = ops::resolve_axis(axis, shape->size());
  Shape rest(shape->slice(0, removed));
  rest.append(shape->slice(removed + 1));
  return rest;
}

MaybeShape with_axis(MaybeShape shape, Index axis, Dim extent) {
  if (shape) shape->insert_at(ops::resolve_axis(axis, shape->size() + 1), extent);
  return shape;
}

/// Weakens what is assumed of a carried value until `result`, its next value, meets it. The later
/// the round, the more is given up. Returns whether anything was.
bool weaken(Port& port, const MaybeShape& result, int round) {
  const auto meets = [](Dim assumed, Dim dim) { return !assumed.is_number() || assumed == dim; };
  if (!port.shape || !port.type.is_tensor()) return false;
  if (result && std::ranges::equal(*port.shape, *result, meets)) return false;
  port.shape = round < 2 ? common_shape(port.shape, result) : std::nullopt;
  return true;
}

class ControlFlow {
 public:
  ControlFlow(Analysis& analysis, Node& node)
      : analysis_(analysis),
        compilation_(analysis.rewriter.compilation),
        node_(node),
        captures_(node.captured().begin(), node.captured().end()) {}

  /// Returns false if the node has been replaced.
  bool analyze() {
    if (node_.is("If") && inline_branch()) return false;
    if (node_.is("If")) analyze_if();
    if (node_.is("Loop")) analyze_loop();
    if (node_.is("Scan")) analyze_scan();
    if (node_.is("SequenceMap")) analyze_map();
    set_captures();
    return true;
  }

  /// Of the first outputs.
  std::vector<MaybeShape> shapes;

 private:
  bool inline_branch();
  void move_quantizers_inside();
  void analyze_if();
  void analyze_loop();
  void analyze_scan();
  void analyze_map();

  [[nodiscard]] Body original(const std::string& name, std::size_t inputs,
                              std::size_t outputs) const;
  [[nodiscard]] Port operand(std::size_t i) const;
  Body specialize(const Graph& body, std::span<const Port> ports);
  Body settle(const Graph& body, std::vector<Port>& ports, std::size_t first_port,
              std::size_t first_output, std::size_t carried);
  void set_captures();

  Analysis& analysis_;
  Compilation& compilation_;
  Node& node_;

  std::vector<Edge*> captures_;     // what the analysed bodies read outside
  std::vector<const Node*> moved_;  // nodes of the graph outside that each body starts with
};

/// The body of that name, which must have so many inputs of its own and so many outputs.
Body ControlFlow::original(const std::string& name, std::size_t inputs, std::size_t outputs) const {
  Body body = node_.attributes.get<Body>(name);
  check_body_inputs(*body, node_, inputs);
  if (body->outputs().size() != outputs) {
    fail(ErrorCode::InvalidGraph, "needs its {} to have {} outputs, not {}.", name, outputs,
         body->outputs().size());
  }
  return body;
}

Port ControlFlow::operand(std::size_t i) const {
  const Edge* const edge = node_.inputs[i];
  if (edge == nullptr) fail(ErrorCode::InvalidGraph, "cannot do without input {}.", i);
  return {edge->value_type(), edge->shape};
}

/// An analysed copy of a body.
Body ControlFlow::specialize(const Graph& body, std::span<const Port> ports) {
  Body copy = std::make_shared<Graph>();
  compilation_.has_bodies = true;
  Analysis analysis(*copy, compilation_);
  Parts parts(analysis, node_, nullptr);

  // Sizes that are proved equal outside share a symbol inside.
  std::map<std::pair<Index, Index>, Dim> symbols;
  std::vector<Edge*> inputs;
  const auto add_input = [&](const std::string& name, const Port& port) {
    Edge* const input = copy->add_input(name, port.type, without_symbols(port.shape));
    if (!port.shape || !input->shape || !port.type.is_tensor()) return input;
    for (std::size_t axis = 0; axis < port.shape->size(); ++axis) {
      const Dim outside = (*port.shape)[axis];
      if (outside.is_number() || outside.is_unknown()) continue;
      Dim& inside = (*input->shape)[axis];
      inside = symbols.try_emplace(SymbolTable::key_of(outside), inside).first->second;
    }
    return input;
  };

  for (const Port& port : ports)
    inputs.push_back(add_input(body.inputs()[inputs.size()]->name, port));

  std::map<const Edge*, Edge*> inner;
  for (Edge* captured : captures_) {
    if (captured->constant) {
      compilation_.identities.assign(*captured);
      inner[captured] = parts.copy_constant(*captured);
    } else {
      inner[captured] = add_input(captured->name, {captured->value_type(), captured->shape});
    }
  }
  for (const Node* moved : moved_) {
    const std::vector<Edge*> results = parts.add(
        {.op_type = moved->op_type, .inputs = {inner[moved->inputs[0]]}}, moved->outputs.size());
    for (std::size_t i = 0; i < results.size(); ++i) inner[moved->outputs[i]] = results[i];
  }
  for (const Edge* captured : node_.captured()) inputs.push_back(inner[captured]);

  try {
    for (Edge* output : parts.copy(body, inputs)) copy->add_output(output);
  } catch (const Error& error) {
    fail(error.code(), "failed in its body. {}", error.what());
  }
  return copy;
}

/// Analyses a loop's body, and leaves in `ports` only what holds at every iteration. The `carried`
/// ports from `first_port` take the values of the outputs from `first_output`.
Body ControlFlow::settle(const Graph& body, std::vector<Port>& ports, std::size_t first_port,
                         std::size_t first_output, std::size_t carried) {
  const std::span<Port> states = std::span(ports).subspan(first_port, carried);
  for (Port& state : states) state.shape = without_symbols(state.shape);

  const auto leave = [](int* count) { --*count; };
  const std::unique_ptr<int, decltype(leave)> open(&++compilation_.open_loops, leave);
  bool guessing = compilation_.open_loops <= kDeepestGuess;

  for (int round = 0;; ++round) {
    if (!guessing || round > 2) {
      for (Port& state : states) state.shape.reset();
      return specialize(body, ports);
    }

    try {
      Body copy = specialize(body, ports);
      bool changed = false;
      for (std::size_t i = 0; i < carried; ++i)
        changed |= weaken(states[i], copy->outputs()[first_output + i]->shape, round);
      if (!changed) return copy;
    } catch (const Error& error) {
      // The first iteration would fail, but there may be none.
      if (!is_about_values(error)) throw;
      guessing = false;
    }
  }
}

/// Constants have become the bodies' own. There are never more captures than there were.
void ControlFlow::set_captures() {
  Graph& graph = analysis_.rewriter.graph;
  const std::size_t end = node_.inputs.size();
  std::size_t kept = end - node_.captures;
  std::erase_if(captures_, [](const Edge* edge) { return static_cast<bool>(edge->constant); });
  for (Edge* captured : captures_) graph.set_input(node_, kept++, captured);
  for (std::size_t i = kept; i < end; ++i) graph.set_input(node_, i, nullptr);
  node_.inputs.resize(kept);
  node_.captures -= end - kept;
}

bool ControlFlow::inline_branch() {
  const char* const taken = known_branch(*node_.inputs[0]);
  if (!compilation_.optimize || taken == nullptr) return false;

  const Body body = original(taken, 0, node_.outputs.size());
  Parts parts(analysis_, node_, &node_);
  const std::vector<Edge*> results = parts.copy(*body, node_.captured());
  for (std::size_t i = 0; i < results.size(); ++i) parts.output(i, results[i]);
  return true;
}

/// A quantiser of a merged decoder leaves the quantising of an input outside the If, where it would
/// run at every token for the sake of the first. Inside, the branch that has no use for it drops
/// it.
void ControlFlow::move_quantizers_inside() {
  const auto serves_only_branches = [&](const Edge* edge) {
    return edge->output_uses == 0 &&
           std::ranges::count(edge->consumers, &node_) == std::ssize(edge->consumers);
  };

  for (const Edge* captured : node_.captured()) {
    const Node* const source = captured->producer;
    if (source == nullptr || !source->is("DynamicQuantizeLinear") ||
        std::ranges::count(moved_, source) > 0 ||
        !std::ranges::all_of(source->outputs, serves_only_branches))
      continue;

    moved_.push_back(source);
    std::erase_if(captures_, [&](const Edge* edge) { return edge->producer == source; });
    if (std::ranges::count(captures_, source->inputs[0]) == 0)
      captures_.push_back(source->inputs[0]);
  }
}

void ControlFlow::analyze_if() {
  if (compilation_.optimize) move_quantizers_inside();
  std::vector<Body> branches;
  for (const std::string name : {"then_branch", "else_branch"}) {
    const Body body = original(name, 0, node_.outputs.size());
    try {
      branches.push_back(specialize(*body, {}));
      node_.attributes.set(name, branches.back());
    } catch (const Error& error) {
      // Exporters guard a branch with the very test that its shapes would fail.
      const bool other_may_run = name == "then_branch" || !branches.empty();
      if (!is_about_values(error) || !other_may_run) throw;
      node_.attributes.erase(name);
      node_.attributes.set(ops::kBranchError, error.what());
    }
  }

  for (std::size_t i = 0; i < node_.outputs.size(); ++i) {
    shapes.push_back(
        common_shape(branches.front()->outputs()[i]->shape, branches.back()->outputs()[i]->shape));
  }
}

void ControlFlow::analyze_loop() {
  const std::size_t carried = std::max<std::size_t>(node_.operands().size(), 2) - 2;
  const std::size_t outputs = node_.attributes.get<Body>("body")->outputs().size();
  if (outputs < 1 + std::max(carried, node_.outputs.size())) {
    fail(ErrorCode::InvalidGraph, "has too few outputs in its body: {}.", outputs);
  }
  const Body body = original("body", 2 + carried, outputs);

  // As in ONNX Runtime, the iteration and the condition are vectors if they are declared so.
  std::vector<Port> ports;
  for (const ElementType type : {ElementType::Int64, ElementType::Bool}) {
    const MaybeShape& declared = body->inputs()[ports.size()]->shape;
    ports.push_back({{type}, declared && declared->size() == 1 ? Shape{1} : Shape{}});
  }
  for (std::size_t i = 0; i < carried; ++i) ports.push_back(operand(2 + i));

  const Body copy = settle(*body, ports, 2, 1, carried);
  node_.attributes.set("body", copy);
  for (std::size_t i = 0; i < node_.outputs.size(); ++i) {
    shapes.push_back(
        i < carried ? ports[2 + i].shape
                    : with_axis(without_symbols(copy->outputs()[1 + i]->shape), 0, Dim::unknown()));
  }
}

void ControlFlow::analyze_scan() {
  const ops::ScanForm form(node_);
  const Body body = original("body", form.states + form.inputs.size(), node_.outputs.size());

  std::vector<Port> ports;
  Dim length = Dim::unknown();
  for (std::size_t i = form.first_state; i < node_.operands().size(); ++i) {
    Port& port = ports.emplace_back(operand(i));
    if (form.is_batched) port.shape = without_axis(port.shape, 0);
    if (ports.size() <= form.states || !port.shape) continue;

    const Index axis = form.inputs[ports.size() - 1 - form.states].axis;
    length = (*port.shape)[ops::resolve_axis(axis, port.shape->size())];
    port.shape = without_axis(port.shape, axis);
  }

  const Body copy = settle(*body, ports, 0, 0, form.states);
  node_.attributes.set("body", copy);
  for (std::size_t i = 0; i < node_.outputs.size(); ++i) {
    const MaybeShape shape = i < form.states
                                 ? ports[i].shape
                                 : with_axis(without_symbols(copy->outputs()[i]->shape),
                                             form.outputs[i - form.states].axis, length);
    shapes.push_back(form.is_batched ? with_axis(shape, 0, Dim::unknown()) : shape);
  }
}

void ControlFlow::analyze_map() {
  std::vector<Port> ports;
  for (std::size_t i = 0; i < node_.operands().size(); ++i) {
    const Port port = operand(i);
    ports.push_back(port.type.is(Container::Kind::Sequence) ? Port{port.type.held(), {}} : port);
  }
  const Body body = original("body", ports.size(), node_.outputs.size());
  node_.attributes.set("body", specialize(*body, ports));
}

}  // namespace

bool is_control_flow(const Node& node) {
  return node.is("If") || node.is("Loop") || node.is("Scan") || node.is("SequenceMap");
}

const char* known_branch(const Edge& condition) {
  const Tensor& value = condition.constant;
  if (!value || value.type() != ElementType::Bool || value.size() != 1) return nullptr;
  return read_integers(value)[0] != 0 ? "then_branch" : "else_branch";
}

void check_bodies(const Node& node) {
  std::size_t most = is_control_flow(node) ? 1 : 0;
  if (node.is("If") || node.domain == ops::kPreviewDomain) most = 2;
  if (node.bodies().size() > most)
    fail(ErrorCode::InvalidGraph, "has a graph as an attribute that it does not take.");
}

void check_body_inputs(const Graph& body, const Node& node, std::size_t count) {
  if (const std::size_t own = body.inputs().size() - node.captures; own != count) {
    fail(ErrorCode::InvalidGraph, "needs its body to have {} inputs, not {}.", count, own);
  }
}

void analyze_control_flow(Analysis& analysis, Node& node) {
  ControlFlow flow(analysis, node);
  if (!ops::on_behalf_of(node, [&] { return flow.analyze(); })) {
    analysis.rewriter.remove(node);
    return;
  }

  const auto is_incomplete = [](const Body& body) {
    return std::ranges::any_of(body->outputs(), is_lost);
  };
  if (std::ranges::any_of(node.bodies(), is_incomplete)) return;

  analysis.rewriter.infer(node);
  for (std::size_t i = 0; i < flow.shapes.size(); ++i) {
    Edge* const output = node.outputs[i];
    if (output == nullptr || !output->containers.empty()) continue;
    output->shape = flow.shapes[i];
    analysis.rewriter.graph.name_unknown_dims(*output);
  }
}

}  // namespace redshank::passes
