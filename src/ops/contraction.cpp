#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> contraction_operators() { return {}; }

}  // namespace redshank::ops
