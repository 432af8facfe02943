#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> quantize_operators() { return {}; }

}  // namespace redshank::ops
