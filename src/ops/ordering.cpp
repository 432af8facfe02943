#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> ordering_operators() { return {}; }

}  // namespace redshank::ops
