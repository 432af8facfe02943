#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> loss_operators() { return {}; }

}  // namespace redshank::ops
