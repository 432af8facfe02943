// Callables as values, and the registry through which they serve as a model's operators.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "redshank/description.h"
#include "redshank/export.h"
#include "redshank/value.h"

namespace redshank {

/// Several values of any kinds, such as the results of a function.
class REDSHANK_API Tuple : public Value {
 public:
  /// A handle to nothing. Only what Value offers may be called on it.
  Tuple() = default;

  /// A tuple that shares `fields`.
  static Tuple of(std::span<const Value> fields);

  [[nodiscard]] std::span<const Value> fields() const noexcept;
};

/// A callable over values. It gives several results as a Tuple.
class REDSHANK_API Function : public Value {
 public:
  using Callable = std::function<Value(std::span<const Value> arguments)>;

  /// A handle to nothing. Only what Value offers may be called on it.
  Function() = default;

  static Function of(Callable callable);

  Value operator()(std::span<const Value> arguments) const;
};

using AttributeValue =
    std::variant<std::int64_t, float, std::string, Tensor, std::vector<std::int64_t>,
                 std::vector<float>, std::vector<std::string>>;
using AttributeMap = std::map<std::string, AttributeValue, std::less<>>;

/// A node of a model, as its custom operator sees it.
struct NodeInfo {
  std::string name{};
  std::int64_t opset = 1;  // the version of the operator's domain that the model imports
  AttributeMap attributes{};

  // One that the node leaves out has no name. Shapes are what has been proved, with no names.
  std::vector<ValueInfo> inputs{};
  std::vector<ValueInfo> outputs{};

  /// For `configure` alone: the value of each input that is a constant, and else an empty handle.
  std::vector<Tensor> constants{};
};

/// An operator that the program supplies. What its callables throw reaches the caller of Session.
struct CustomOperator {
  std::string domain{};
  std::string name{};

  /// Optional. Sets the types of the node's outputs, which start as that of its first input, and
  /// whatever is known of their shapes. Every run is held to both. A type that is set to Undefined
  /// is the one that the model declares. It may be called several times for one node.
  std::function<void(NodeInfo& node)> infer{};

  /// Called for each node, on the thread that loads the model, and gives the function that runs it.
  ///
  /// The function's arguments are the node's inputs. Tensors are dense; they must not be written
  /// to, nor used after the call. Concurrent runs call it concurrently.
  std::function<Function(const NodeInfo& node)> configure{};
};

/// Makes an operator known to the sessions that load from now on. It takes the place of any other
/// of its domain and name, Redshank's own included.
REDSHANK_API void register_operator(CustomOperator definition);

/// Undoes that, and throws if it was not done. Sessions that have the operator keep it.
REDSHANK_API void unregister_operator(std::string_view domain, std::string_view name);

}  // namespace redshank
