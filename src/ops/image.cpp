#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> image_operators() { return {}; }

}  // namespace redshank::ops
