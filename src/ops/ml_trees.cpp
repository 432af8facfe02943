#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> ml_trees_operators() { return {}; }

}  // namespace redshank::ops
