// Reads and checks the two ways in which ONNX lists the nodes of trees.
#pragma once

#include <string_view>

#include "compute/trees.h"
#include "graph/attributes.h"

namespace redshank::ops {

/// The form of TreeEnsembleRegressor and TreeEnsembleClassifier, in which a node is known by its
/// tree's id and its own. The attributes that list the votes begin with `prefix`.
compute::Trees read_trees_by_id(const Attributes& attributes, std::string_view prefix,
                                Index targets);

/// The form of TreeEnsemble, in which branches and leaves are known by their positions.
compute::Trees read_trees_by_position(const Attributes& attributes, Index targets);

}  // namespace redshank::ops
