// The standard's two kinds of softmax attention. Each becomes the tiled Attend where it can, and
// otherwise the operators that hold all the scores.
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

std::unique_ptr<Operator> make_attention(Setup& setup);
std::unique_ptr<Operator> make_flex_attention(Setup& setup);

}  // namespace redshank::ops
