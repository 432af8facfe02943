// The graph: nodes in an order in which they can run, joined by edges.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/attributes.h"
#include "graph/dim.h"
#include "redshank/value.h"

namespace redshank {

struct CustomOperator;

/// The domain of the operators that only passes make. No model may use it.
inline constexpr std::string_view kInternalDomain = "redshank";

/// The opset of a node that a pass makes.
inline constexpr Index kNewestOpset = 1000;

/// What is proved about a value. What a file merely declares is never put here, unless every run
/// checks it.
struct Fact {
  ElementType type = ElementType::Undefined;
  std::optional<Shape> shape{};     // absent while the rank is unknown
  Tensor constant{};                // the value itself; it may be strided, mapped and unaligned
  std::optional<Shape> elements{};  // of a small integer tensor that was computed from shapes

  static Fact of(Tensor constant);

  /// The tensor that `elements` stands for, if they are all numbers. Otherwise an empty handle.
  [[nodiscard]] Tensor known_elements() const;
};

struct Node;

/// A value that flows between nodes. Only Graph changes its links.
///
/// If it has containers, its type is that of the tensors within them, and its shape is a scalar's.
struct Edge : Fact {
  std::string name;
  std::vector<Container> containers;  // outermost first

  /// Unless it is zero, constants with this number are the same in every graph of the model.
  Index identity = 0;

  Node* producer = nullptr;
  std::vector<Node*> consumers;  // once for each use
  int output_uses = 0;           // how many of the graph's outputs it is

  [[nodiscard]] ValueType value_type() const { return {type, containers}; }
  void set_type(ValueType value_type);

  /// The one node that uses this, if there is no other use.
  [[nodiscard]] Node* sole_consumer() const {
    return consumers.size() == 1 && output_uses == 0 ? consumers[0] : nullptr;
  }
  [[nodiscard]] bool is_used() const { return !consumers.empty() || output_uses > 0; }

  /// For Graph: which input of each consumer this is.
  std::vector<std::size_t> consumer_inputs;
};

struct Node {
  std::string op_type;
  std::string domain{};  // empty for standard ONNX
  Index opset = kNewestOpset;
  std::string name{};
  Attributes attributes{};

  // Null where an optional one is left out. Once the node is in a graph, only Graph changes these.
  std::vector<Edge*> inputs{};
  std::vector<Edge*> outputs{};

  /// How many of the inputs, at the end, are values of this graph that the node's bodies read. Each
  /// body takes all of them, in this order, as its own last inputs, and reads nothing else outside.
  std::size_t captures = 0;

  /// Set if the host supplies the operator, which then takes the place of any other of its name.
  std::shared_ptr<const CustomOperator> custom{};

  /// Whether this is the standard operator, or the internal one, of that name.
  [[nodiscard]] bool is(std::string_view type) const {
    return op_type == type && domain.empty() && !custom;
  }
  [[nodiscard]] bool is_internal(std::string_view type) const {
    return op_type == type && domain == kInternalDomain;
  }

  [[nodiscard]] Edge* input(std::size_t i) const { return i < inputs.size() ? inputs[i] : nullptr; }
  [[nodiscard]] Edge* output(std::size_t i = 0) const {
    return i < outputs.size() ? outputs[i] : nullptr;
  }

  /// The inputs that the operator itself takes, and the captures.
  [[nodiscard]] std::span<Edge* const> operands() const {
    return std::span(inputs).first(inputs.size() - captures);
  }
  [[nodiscard]] std::span<Edge* const> captured() const { return std::span(inputs).last(captures); }

  /// Whether every input is a constant or is left out.
  [[nodiscard]] bool reads_only_constants() const;

  /// Whether any output is used.
  [[nodiscard]] bool is_used() const;

  /// The graphs among the attributes, in order of name.
  [[nodiscard]] std::vector<Body> bodies() const;

  /// The operator, after its domain unless that is the standard one: "com.microsoft.Gelu".
  [[nodiscard]] std::string qualified_type() const;

  /// How messages name the node: "Add '/enc/pos/Add'".
  [[nodiscard]] std::string label() const;

  // For Graph: the node's place among the nodes, and among each input's consumers.
  std::list<Node>::iterator position{};
  std::vector<std::size_t> consumer_places{};
};

class Graph {
 public:
  /// Where a symbol's value can be read.
  struct Origin {
    Edge* edge;
    std::size_t axis;
  };

  Graph();
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  Edge* add_edge(std::string name);
  Edge* add_constant(std::string name, Tensor value);

  /// Adds an input, which every run must check against `type` and the numbers in `shape`.
  Edge* add_input(std::string name, ElementType type, std::optional<Shape> shape);
  Edge* add_input(std::string name, ValueType type, std::optional<Shape> shape);
  void add_output(Edge* edge);

  /// Adds a node before `before`, or at the end. Its outputs must have no producer.
  Node& add_node(Node node, Node* before = nullptr);

  /// Removes a node, and leaves its outputs without a producer.
  void remove_node(Node& node);

  /// Sets an input, lengthening the list if need be. A constant is freed with its last use.
  void set_input(Node& node, std::size_t index, Edge* edge);
  void set_output(Node& node, std::size_t index, Edge* edge);

  /// Makes every use of `old`, as a graph output too, a use of `replacement`.
  void replace_uses(Edge* old, Edge* replacement);

  /// Replaces each unknown dimension of the edge by a new symbol.
  void name_unknown_dims(Edge& edge);
  [[nodiscard]] Origin origin_of(Index symbol) const { return origins_[symbol]; }

  std::list<Node>& nodes() { return nodes_; }
  [[nodiscard]] const std::list<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<Edge*>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<Edge*>& outputs() const { return outputs_; }

  /// Frees the constants that nothing uses.
  void drop_unused_constants();

 private:
  std::unique_ptr<SymbolTable> symbols_;
  std::vector<Origin> origins_;
  std::list<Edge> edges_;
  std::list<Node> nodes_;
  std::vector<Edge*> inputs_;
  std::vector<Edge*> outputs_;
  std::map<const Edge*, std::vector<std::size_t>> output_places_;
};

/// Visits the nodes in order, each followed by those of its bodies.
void for_each_nested_node(const Graph& graph, const std::function<void(const Node&)>& visit);

}  // namespace redshank
