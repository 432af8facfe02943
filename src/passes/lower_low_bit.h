// What it takes to merge LowBitLinear nodes.
#pragma once

#include "graph/graph.h"

namespace redshank::passes {

/// Whether both are LowBitLinear nodes of one part, with constant weights that can share panels.
bool have_like_codes(const Node& a, const Node& b);

/// Puts the weights of `other` to the right of those of `merged`, which is not yet in a graph.
void append_codes(Node& merged, const Node& other);

}  // namespace redshank::passes
