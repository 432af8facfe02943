// Operators that are checked as any other, and then replaced by simpler ones.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "ops/operator.h"

namespace redshank::ops {

/// Adds the nodes that stand for a composite one. They are in the forms of the newest opset, and
/// may be composite themselves. The edges that it gives have their facts, but a rank may be
/// unknown.
class Expansion {
 public:
  Expansion(Graph& graph, const Node& node) : graph_(graph), node_(node) {}
  Expansion(const Expansion&) = delete;
  Expansion& operator=(const Expansion&) = delete;
  virtual ~Expansion() = default;

  [[nodiscard]] const Node& node() const { return node_; }

  /// Null if the node has no such input.
  [[nodiscard]] Edge* input(std::size_t i) const {
    return i < node_.operands().size() ? node_.inputs[i] : nullptr;
  }
  [[nodiscard]] bool has_output(std::size_t i) const { return node_.output(i) != nullptr; }

  /// Adds a node of any domain, and gives its outputs.
  virtual std::vector<Edge*> add(Node part, std::size_t outputs) = 0;

  /// Adds a standard operator of one output.
  Edge* add(std::string op_type, std::vector<Edge*> inputs, Attributes attributes = {});

  /// Adds an internal operator, and gives its outputs.
  std::vector<Edge*> add_internal(std::string op_type, std::vector<Edge*> inputs,
                                  Attributes attributes = {}, std::size_t outputs = 1);

  /// Adds the nodes of one of the node's bodies, and gives its outputs. Captures are passed too.
  virtual std::vector<Edge*> call(const Graph& body, std::vector<Edge*> arguments) = 0;

  /// Says which edge is output i, if the node has one.
  virtual void output(std::size_t i, Edge* edge) = 0;

  Edge* constant(Tensor value);
  Edge* scalar(double value, ElementType type);
  Edge* integers(const Extents& values);

  /// The edge itself, if it has that type.
  Edge* cast(Edge* edge, ElementType type);

 protected:
  /// Keeps a constant from being freed before the expansion ends.
  virtual void hold(Edge* edge) = 0;

 private:
  Graph& graph_;
  const Node& node_;
};

/// Its constructor sets the outputs' types. Its shape rule runs only at compile, if ranks are known
/// then, so what must always be checked is left to the parts.
class CompositeOperator : public Operator {
 public:
  void infer(Inference& /*in*/) const override {}
  virtual void expand(Expansion& parts) const = 0;

 private:
  Step bind(Binding& /*binding*/) const final { return {}; }
};

/// Float32, or float64 if `least` or any input is. Throws unless every input is floating-point.
ElementType promoted_type(const Setup& setup, ElementType least = ElementType::Float32);

/// The node's own operator, run in that type and without any `stash_type`. Its outputs are then
/// cast to `output_types`.
std::unique_ptr<Operator> make_promoted(Setup& setup, ElementType least,
                                        std::span<const ElementType> output_types);

}  // namespace redshank::ops
