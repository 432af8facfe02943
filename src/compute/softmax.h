#pragma once

#include "compute/lines.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Writes the softmax of each line, or its logarithm, densely. The type is float32 or float64, and
/// `out` may be `in`.
void softmax(bool logarithm, ElementType type, const Lines& lines, const void* in, void* out,
             Crew& crew);

}  // namespace redshank::compute
