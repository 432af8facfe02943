#pragma once

#include "ops/operator.h"

namespace redshank::ops {

std::unique_ptr<Operator> make_linear_attention(Setup& setup);

}  // namespace redshank::ops
