// The engine's analysis rewrites the nodes that it visits into forms that only Redshank knows. So
// here it is given a copy of one node at a time, and only the facts that it proves are kept.

#include "passes/portable.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "graph/copy.h"
#include "ops/registry.h"
#include "passes/analyze.h"
#include "passes/bodies.h"

namespace redshank::passes {
namespace {

// Folding a node may add this many bytes to the file.
constexpr double kMostGrowth = 16 * 1024;

// A longer constant decides no shape, so its elements are read only to fold a node.
constexpr Index kMostShapeElements = 1024;

/// Gives one edge what is proved of another, perhaps of another graph.
void copy_facts(const Edge& from, Edge& to) {
  static_cast<Fact&>(to) = {from.type, without_symbols(from.shape), from.constant,
                            without_symbols(from.elements)};
  to.containers = from.containers;
}

/// What the engine makes of a node alone, or nothing if it refuses the node. It is told the
/// elements of the constants that have at most `longest`.
std::optional<Graph> compile_copy(const Node& node, Index longest, Crew& crew) {
  Graph graph;
  Node copy = node;
  for (Edge*& input : copy.inputs) {
    if (input == nullptr) continue;
    const Edge& original = *input;
    if (original.constant && original.constant.size() <= longest) {
      input = graph.add_constant(original.name, original.constant);
    } else {
      input =
          graph.add_input(original.name, original.value_type(), without_symbols(original.shape));
      input->elements = without_symbols(original.elements);
    }
  }
  for (Edge*& output : copy.outputs) {
    if (output == nullptr) continue;
    output = graph.add_edge(output->name);
    graph.add_output(output);
  }
  graph.add_node(std::move(copy));

  try {
    compile(graph, /*optimize=*/false, crew);
  } catch (const Error&) {
    return std::nullopt;  // it may be in a branch that never runs, or be for another runtime
  }
  return graph;
}

/// Whether the node's results are float16 or bfloat16, but are computed in float32. Runtimes pass
/// those on unrounded, which a weight could not.
bool rounds_results(const Node& node, Crew& crew) {
  const auto is_narrow = [](const Edge* edge) {
    return edge != nullptr && kNarrowFloats.contains(edge->type);
  };
  if (std::ranges::none_of(node.inputs, is_narrow) || std::ranges::none_of(node.outputs, is_narrow))
    return false;

  const std::optional<Graph> copy = compile_copy(node, 0, crew);
  return !copy || std::ranges::any_of(copy->nodes(), [](const Node& part) {
    return part.is("Cast") && part.output()->type == ElementType::Float32;
  });
}

/// The value of an edge, if it is a constant or is made of sizes that are all known.
Tensor value_of(const Edge& edge) {
  return edge.constant || edge.type != ElementType::Int64 ? edge.constant : edge.known_elements();
}

/// The bytes that a value would take in a file, or infinity if that is not known.
double bytes_in(const Edge& edge) {
  const std::optional<Extents> shape = edge.shape ? to_numbers(*edge.shape) : std::nullopt;
  if (!shape) return std::numeric_limits<double>::infinity();
  double bytes = bits_of(edge.type) / 8.0;
  for (const Index extent : *shape) bytes *= static_cast<double>(extent);
  return bytes;
}

/// Whether the node's first output is its first input, and it has no other use.
bool does_nothing(const Node& node) {
  if (node.input(0) == nullptr || node.output() == nullptr) return false;
  if (node.is("Identity")) return node.inputs.size() == 1 && node.outputs.size() == 1;

  // Before opset 7, it trains unless it is told not to.
  return node.is("Dropout") && node.opset >= 7 && node.input(2) == nullptr &&
         (node.output(1) == nullptr || !node.output(1)->is_used());
}

/// Whether one edge can stand for another without an Identity to give it an output's name.
bool can_replace(const Edge* old, const Edge* replacement) {
  return old == nullptr || old->output_uses == 0 ||
         (replacement->producer != nullptr && replacement->output_uses == 0);
}

/// Opens what a declaration says of a shape, where that is proved false. Folding lets other tools
/// prove it too, and they would then refuse the model.
void reconcile(ValueInfo& declared, const Edge& edge, bool fix) {
  if (!declared.shape || !edge.shape || !edge.containers.empty()) return;
  if (declared.shape->size() != edge.shape->size()) declared.shape.emplace(edge.shape->size());

  for (std::size_t axis = 0; axis < edge.shape->size(); ++axis) {
    const Dim proved = (*edge.shape)[axis];
    Dimension& dimension = (*declared.shape)[axis];
    if (dimension.size && differ(*dimension.size, proved)) dimension = {};
    if (fix && proved.is_number()) dimension = {.size = proved.number()};
  }
}

/// Optimises one graph, whose inputs have their facts or are lost.
class Optimizer {
 public:
  Optimizer(formats::Document& document, Graph& graph, Compilation& compilation)
      : document_(document), graph_(graph), rewriter_(graph, compilation) {}

  void run(formats::Interface& interface, bool fix_outputs);

 private:
  void remove_needless();
  void infer_and_fold(Node& node);
  [[nodiscard]] bool is_worth_folding(const Node& node) const;
  void optimize_bodies(Node& node);
  void inline_branch(Node& node);

  formats::Document& document_;
  Graph& graph_;
  Rewriter rewriter_;
};

void Optimizer::run(formats::Interface& interface, bool fix_outputs) {
  remove_needless();
  rewriter_.for_each_node(
      [&](Node& node) { node.bodies().empty() ? infer_and_fold(node) : optimize_bodies(node); });
  remove_needless();

  for (std::size_t i = 0; i < interface.outputs.size(); ++i) {
    reconcile(interface.outputs[i].info, *graph_.outputs()[i], fix_outputs);
  }
}

/// Removes the nodes that are unused, do nothing or repeat another.
void Optimizer::remove_needless() {
  rewriter_.for_each_node([&](Node& node) { rewriter_.remove_if_unused(node); });
  rewriter_.for_each_node([&](Node& node) {
    if (does_nothing(node) && can_replace(node.output(), node.inputs[0]))
      rewriter_.bypass(node, node.inputs[0]);
  });

  std::unordered_map<std::string, Node*> seen;
  rewriter_.for_each_node([&](Node& node) {
    const ops::Definition* const definition = ops::find_definition(node);
    if (definition == nullptr || definition->is_random) return;
    const Node& first =
        *seen.try_emplace(text("{} ", node.opset) + signature(node), &node).first->second;
    if (&first != &node && std::ranges::equal(node.outputs, first.outputs, can_replace))
      rewriter_.bypass(node, first.outputs);
  });
}

void Optimizer::infer_and_fold(Node& node) {
  if (node.custom || std::ranges::any_of(node.inputs, is_lost)) return;
  std::vector<Edge*> outputs = node.outputs;
  std::erase(outputs, nullptr);

  Crew& crew = rewriter_.compilation.crew;
  std::optional<Graph> copy = compile_copy(node, kMostShapeElements, crew);
  if (!copy) return;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    copy_facts(*copy->outputs()[i], *outputs[i]);
    outputs[i]->constant = {};
    if (const auto hint = document_.hints.find(outputs[i]); hint != document_.hints.end()) {
      reconcile(hint->second, *outputs[i], /*fix=*/false);
    }
  }
  if (!is_worth_folding(node)) return;

  if (node.reads_only_constants()) {
    if (rounds_results(node, crew)) return;
    if (!copy->inputs().empty()) copy = compile_copy(node, std::numeric_limits<Index>::max(), crew);
    if (!copy) return;
  }
  std::vector<Tensor> values;
  for (const Edge* result : copy->outputs()) {
    if (!values.emplace_back(value_of(*result))) return;
  }

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    static_cast<Fact&>(*outputs[i]) = Fact::of(std::move(values[i]));
  }
  rewriter_.remove(node);
}

bool Optimizer::is_worth_folding(const Node& node) const {
  // However small its weights, it tells other tools how the model is quantised.
  if (node.op_type == "DequantizeLinear") return false;

  double growth = 0;
  for (const Edge* output : node.outputs) {
    if (output != nullptr) growth += bytes_in(*output);
  }

  // A weight leaves the file only with its last use, so each use counts for its share. One that is
  // captured stays in the graph outside.
  for (const Edge* input : node.inputs) {
    if (input == nullptr || !input->constant || document_.sparse.contains(input) ||
        std::ranges::count(graph_.inputs(), input) > 0)
      continue;
    growth -=
        bytes_in(*input) / static_cast<double>(std::ssize(input->consumers) + input->output_uses);
  }
  return growth <= kMostGrowth;
}

void Optimizer::optimize_bodies(Node& node) {
  const std::size_t first_capture = node.operands().size();
  std::vector<bool> is_read(node.captures);

  for (const Body& body : node.bodies()) {
    // What a body declares of its own inputs is not checked, and so proves nothing.
    for (Edge* input : body->inputs()) copy_facts({}, *input);
    const std::span<Edge* const> captures = std::span(body->inputs()).last(node.captures);
    for (std::size_t i = 0; i < captures.size(); ++i) {
      if (const Edge* outside = node.captured()[i]) copy_facts(*outside, *captures[i]);
    }

    Optimizer(document_, *body, rewriter_.compilation).run(document_.bodies[body], false);
    for (std::size_t i = 0; i < captures.size(); ++i) {
      if (captures[i]->is_used()) is_read[i] = true;
    }
  }

  for (std::size_t i = 0; i < node.captures; ++i) {
    if (!is_read[i]) graph_.set_input(node, first_capture + i, nullptr);
  }
  if (node.is("If")) inline_branch(node);
}

/// Exporters guard a branch with the very test that its shapes would fail. Once those are folded,
/// the shape inference of other tools sees that, so the branch has to go.
void Optimizer::inline_branch(Node& node) {
  const Edge* const condition = node.operands().size() == 1 ? node.inputs[0] : nullptr;
  const char* const taken = condition != nullptr ? known_branch(*condition) : nullptr;
  const Body* const found = taken != nullptr ? node.attributes.find<Body>(taken) : nullptr;
  if (found == nullptr) return;
  const Graph& branch = **found;
  if (branch.inputs().size() != node.captures || branch.outputs().size() != node.outputs.size())
    return;

  EdgeCopies copies([&](const Edge& original) {
    Edge* const copy = graph_.add_edge(original.name);
    copy_facts(original, *copy);
    return copy;
  });
  for (std::size_t i = 0; i < node.captures; ++i)
    copies.set(branch.inputs()[i], node.captured()[i]);
  for (const Node& part : branch.nodes()) graph_.add_node(copies.of(part), &node);
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] != nullptr)
      graph_.replace_uses(node.outputs[i], copies.of(branch.outputs()[i]));
  }
  rewriter_.remove(node);
}

}  // namespace

void optimize_portably(formats::Document& document, bool fix_outputs, Crew& crew) {
  Compilation compilation{crew, /*optimize=*/false};
  Optimizer(document, document.graph, compilation).run(document.interface, fix_outputs);
}

}  // namespace redshank::passes
