#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> signal_operators() { return {}; }

}  // namespace redshank::ops
