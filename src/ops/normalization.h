// The attributes of normalisations.
#pragma once

#include "compute/local_response.h"
#include "graph/graph.h"

namespace redshank::ops {

inline float read_epsilon(const Node& node) { return node.attributes.get<float>("epsilon", 1e-5F); }

compute::LocalResponse read_local_response(const Node& node);

}  // namespace redshank::ops
