#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> random_operators() { return {}; }

}  // namespace redshank::ops
