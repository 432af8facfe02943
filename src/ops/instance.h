// A node's operator, driven through the stages that operator.h describes.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ops/data_dependent.h"
#include "ops/operator.h"

namespace redshank::ops {

/// Runs `action`, and puts the node's name in front of any error that it throws.
template <typename Action>
decltype(auto) on_behalf_of(const Node& node, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(error.code(), node.label() + ' ' + error.what());
  }
}

/// Checks the number of a model's node's inputs and outputs.
void check_arity(const Definition& definition, const Node& node);

/// Throws if an operator's result has too many axes.
void check_result_rank(std::size_t rank);

/// Errors from these methods do not yet name the node.
class Instance {
 public:
  /// The node's operator must be in the registry, and the node must outlive this.
  explicit Instance(const Node& node);

  [[nodiscard]] const Node& node() const { return *node_; }
  [[nodiscard]] Operator& op() const { return *operator_; }
  [[nodiscard]] const DataDependentOperator* data_dependent() const { return data_dependent_; }
  [[nodiscard]] const ValueType& output_type(std::size_t i) const { return value_types_[i]; }

  /// Runs the shape rule, if every input's rank is known, and sets the outputs' types. Shapes that
  /// the rule refuses are ErrorCode::Fail, as in ONNX Runtime.
  void infer(std::span<const Fact* const> inputs, std::span<Fact* const> outputs) const;

  /// Binds and runs the operator at once. Every input is a constant, or has a shape of numbers and
  /// elements that are not used. Each output becomes a constant, which may be a view of input 0.
  ///
  /// `approve`, if given, is shown the binding of a step that is about to run. If it refuses,
  /// nothing changes and the result is false.
  bool evaluate(std::span<const Fact* const> inputs, std::span<Fact* const> outputs, Crew& crew,
                const std::function<bool(const Binding&)>& approve = {}) const;

  SmallVector<InputUse> uses;

 private:
  const Node* node_;
  std::unique_ptr<Operator> operator_;
  const DataDependentOperator* data_dependent_;
  SmallVector<ElementType> output_types_;  // in place, for bind
  std::vector<ValueType> value_types_;
};

/// The shape of a fact that has been inferred from numbers.
Extents extents_of(const Fact& fact);

}  // namespace redshank::ops
