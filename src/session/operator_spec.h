// From what a caller says of an operator to a node.
#pragma once

#include <cstddef>

#include "graph/graph.h"
#include "redshank/compute.h"

namespace redshank {

/// A node with no inputs, and a null for each output. Throws unless the operator exists, and has
/// such attributes and so many outputs.
Node make_node(const OperatorSpec& spec);

/// Throws if the node's operator has no input at `position`.
void check_input_position(const Node& node, std::size_t position);

/// A dense copy of a constant, which no later change by the caller reaches.
Tensor copy_constant(const Tensor& value);

}  // namespace redshank
