#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> integer_operators() { return {}; }

}  // namespace redshank::ops
