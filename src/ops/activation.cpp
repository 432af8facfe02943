#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> activation_operators() { return {}; }

}  // namespace redshank::ops
