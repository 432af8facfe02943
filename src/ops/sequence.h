#pragma once

#include <memory>

#include "ops/operator.h"

namespace redshank::ops {

/// Identity, for an input that is not a tensor.
std::unique_ptr<Operator> make_container_identity(Setup& setup);

}  // namespace redshank::ops
