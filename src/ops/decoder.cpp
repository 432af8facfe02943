#include "ops/registry.h"

namespace redshank::ops {

std::span<const Definition> decoder_operators() { return {}; }

}  // namespace redshank::ops
