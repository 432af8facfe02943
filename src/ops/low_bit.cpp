#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> low_bit_operators() { return {}; }

}  // namespace redshank::ops
