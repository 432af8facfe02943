// The normalisations that are replaced by simpler operators.
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

std::unique_ptr<Operator> make_lp_normalization(Setup& setup);
std::unique_ptr<Operator> make_mean_variance_normalization(Setup& setup);

/// BatchNormalization by the statistics of its own input.
std::unique_ptr<Operator> make_batch_training(Setup& setup);

}  // namespace redshank::ops
