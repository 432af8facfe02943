#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> transformer_operators() { return {}; }

}  // namespace redshank::ops
