#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> qlinear_operators() { return {}; }

}  // namespace redshank::ops
