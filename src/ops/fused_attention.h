// The attention operators of com.microsoft. Both become the tiled Attend.
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

/// Attention, which projects one input to its queries, keys and values.
std::unique_ptr<Operator> make_projected_attention(Setup& setup);
std::unique_ptr<Operator> make_quantized_attention(Setup& setup);

std::unique_ptr<Operator> make_multi_head_attention(Setup& setup);

}  // namespace redshank::ops
