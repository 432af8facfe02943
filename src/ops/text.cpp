#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> text_operators() { return {}; }

}  // namespace redshank::ops
