// Float32 elementwise operators, all of which run as formulas over the vector kernels.
#pragma once

#include <memory>
#include <optional>

#include "compute/formula.h"
#include "ops/operator.h"

namespace redshank::ops {

/// The function of the standard operator of that name, with its default parameters.
std::optional<kernels::Unary> activation_named(std::string_view name);

/// The same for a node of any type, with the parameters that it gives.
std::optional<kernels::Unary> activation_of(const Node& node);

/// What a node computes, if it is elementwise over float32 and the kernels can express it. The
/// formula's inputs are the node's first inputs; any others are constants that it has absorbed.
std::optional<compute::Formula> formula_of(const Node& node);

/// The same, if the formula is one function of the node's first input.
std::optional<kernels::Unary> unary_of(const Node& node);

/// The operator that runs formula_of(setup.node()), or null if there is no such formula.
std::unique_ptr<Operator> make_formula_operator(Setup& setup);

/// Makes that operator, or else the one that General does.
template <auto General>
std::unique_ptr<Operator> formula_or(Setup& setup) {
  std::unique_ptr<Operator> formula = make_formula_operator(setup);
  return formula ? std::move(formula) : General(setup);
}

/// A node, without edges, whose formula is `formula`.
Node formula_node(const compute::Formula& formula);

}  // namespace redshank::ops
