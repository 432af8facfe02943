// The GELUs of com.microsoft, which become standard activations.
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

/// Gelu and BiasGelu. Input 1, if it is there, is a bias along the last axis.
std::unique_ptr<Operator> make_exact_gelu(Setup& setup);

/// The same, approximated by tanh.
std::unique_ptr<Operator> make_fast_gelu(Setup& setup);

/// x * sigmoid(alpha * x).
std::unique_ptr<Operator> make_quick_gelu(Setup& setup);

}  // namespace redshank::ops
