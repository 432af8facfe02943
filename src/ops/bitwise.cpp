#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> bitwise_operators() { return {}; }

}  // namespace redshank::ops
