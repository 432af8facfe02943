// The normalisations that are replaced by simpler operators.
#pragma once

#include <span>

#include "ops/operator.h"

namespace redshank::ops {

std::unique_ptr<Operator> make_lp_normalization(Setup& setup);
std::unique_ptr<Operator> make_mean_variance_normalization(Setup& setup);

/// BatchNormalization by the statistics of its own input.
std::unique_ptr<Operator> make_batch_training(Setup& setup);

/// The node's own operator, run in the widest of its inputs' types and `least`. Its outputs are
/// then cast to `output_types`.
std::unique_ptr<Operator> make_promoted(Setup& setup, ElementType least,
                                        std::span<const ElementType> output_types);

}  // namespace redshank::ops
