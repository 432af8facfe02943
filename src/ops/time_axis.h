// Indexing operators that move the time steps of each sequence in a batch by an amount of its own.
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

std::unique_ptr<Operator> make_reverse_sequence(Setup& setup);
std::unique_ptr<Operator> make_tensor_scatter(Setup& setup);

}  // namespace redshank::ops
