#pragma once

#include <string>
#include <vector>

#include "base/crew.h"
#include "graph/graph.h"

namespace redshank::passes {

/// Checks a graph, brings its operators to their internal forms, infers every type and shape and,
/// if `optimize` is set, simplifies and fuses it. The inputs and outputs keep their order.
///
/// If anything is unsupported, throws one error that lists it all. `missing` is what the reader has
/// already found, as phrases such as "string tensors ('labels')"; it leaves those edges' types
/// undefined.
void compile(Graph& graph, std::vector<std::string> missing, bool optimize, Crew& crew);

}  // namespace redshank::passes
