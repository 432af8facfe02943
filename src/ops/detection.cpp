#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> detection_operators() { return {}; }

}  // namespace redshank::ops
