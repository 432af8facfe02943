#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> sampling_operators() { return {}; }

}  // namespace redshank::ops
