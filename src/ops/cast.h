#pragma once

#include "compute/minifloat.h"
#include "ops/operator.h"

namespace redshank::ops {

/// What a node's opset and its attributes `saturate` and `round_mode` ask for.
compute::Float8Rounding float8_rounding(const Setup& setup);

}  // namespace redshank::ops
