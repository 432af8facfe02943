#pragma once

#include "graph/graph.h"

namespace redshank {

/// A copy of a graph that has not been compiled. The two share their constants and bodies, which
/// passes replace rather than change.
Graph copy_of(const Graph& original);

}  // namespace redshank
