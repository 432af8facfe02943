// Computing without a model file: one operator as a Function, or a graph of them as a Session.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "redshank/session.h"

namespace redshank {

/// One of ONNX's operators, or one that was given to register_operator(), and its attributes.
struct OperatorSpec {
  std::string name{};

  /// One that a built-in operator does not have is an error. Integers serve for floats, and a
  /// tensor of one axis for a list of numbers.
  AttributeMap attributes{};

  std::string domain{};

  /// The version of the domain. The default will never change: it is 29 for the standard domain, 5
  /// for "ai.onnx.ml" and 1 for any other.
  std::optional<std::int64_t> opset{};

  /// How many of the operator's outputs are wanted. The default is the fewest that it can give.
  std::optional<std::size_t> outputs{};
};

/// An operator as a function, which any number of threads may call at once.
///
/// `constants` are the inputs that never change, by position. They are copied. The function's
/// arguments are the other inputs, in order and with any strides; an empty Value leaves one out, as
/// does ending early. It gives one new value, or a Tuple of several.
///
/// The first call with each combination of types and ranks compiles the operator and packs the
/// constants. Sizes may change from call to call.
[[nodiscard]] REDSHANK_API Function
configure_operator(const OperatorSpec& spec, const std::map<std::size_t, Tensor>& constants = {},
                   const SessionOptions& options = {});

/// An input, a constant or a node's output, in the graph of the builder that made it.
class GraphValue {
 public:
  /// Stands for an optional input that is left out.
  GraphValue() = default;

 private:
  friend class GraphDraft;
  GraphValue(std::uint64_t builder, std::size_t index) : builder_(builder), index_(index) {}

  std::uint64_t builder_ = 0;
  std::size_t index_ = 0;
};

class GraphDraft;

/// Chains operators into a session, which is optimised as a model is. A call that throws Error
/// leaves the builder as it was. Only build() may be called by several threads at once.
class GraphBuilder {
 public:
  REDSHANK_API GraphBuilder();

  /// A builder that has been moved from may only be assigned to or destroyed.
  REDSHANK_API GraphBuilder(GraphBuilder&& other) noexcept;
  REDSHANK_API GraphBuilder& operator=(GraphBuilder&& other) noexcept;
  REDSHANK_API ~GraphBuilder();

  /// Adds an input, which needs a name and a type. The more of its shape that is given, the more
  /// can be fused.
  REDSHANK_API GraphValue input(ValueInfo declaration);

  /// Adds a copy of `value`.
  REDSHANK_API GraphValue constant(const Tensor& value);

  /// Adds a node, and returns its first output. Its inputs are checked by build().
  REDSHANK_API GraphValue node(const OperatorSpec& spec, const std::vector<GraphValue>& inputs);

  /// The same, but returns all of its outputs.
  REDSHANK_API std::vector<GraphValue> node_outputs(const OperatorSpec& spec,
                                                    const std::vector<GraphValue>& inputs);

  /// Makes `value` the next of the session's outputs.
  REDSHANK_API void output(std::string name, GraphValue value);

  /// Compiles the graph as it stands. The builder may then be extended, built again or destroyed.
  [[nodiscard]] REDSHANK_API Session build(const SessionOptions& options = {}) const;

 private:
  std::unique_ptr<GraphDraft> draft_;
};

}  // namespace redshank
