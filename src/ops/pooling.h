#pragma once

#include "compute/pool.h"
#include "ops/operator.h"

namespace redshank::ops {

/// The kind and the axes of what `pool` computes. It is the operator of a pool that has a window: a
/// MaxPool, an AveragePool, an LpPool, or a GlobalLpPool whose p is neither 1 nor 2.
compute::Pool pool_geometry(const Operator& pool, const Binding& binding);

/// The order of a norm, `p`, which was a float in opset 1.
double read_power(const Node& node);

}  // namespace redshank::ops
