#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> sparse_operators() { return {}; }

}  // namespace redshank::ops
