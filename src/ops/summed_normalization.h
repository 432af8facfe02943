// The layer normalisations of com.microsoft, which first add up their input.
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

std::unique_ptr<Operator> make_skip_layer_normalization(Setup& setup);
std::unique_ptr<Operator> make_skip_simplified_layer_normalization(Setup& setup);
std::unique_ptr<Operator> make_embed_layer_normalization(Setup& setup);

}  // namespace redshank::ops
