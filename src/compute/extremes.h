// Finding where each line has its largest or smallest element.
#pragma once

#include "compute/lines.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Which element of a line to find. As in NumPy, NaN is more extreme than any number.
struct Extreme {
  bool largest = true;
  bool last = false;  // among equals
};

/// out[o * inner + i] = the place of the extreme element of a line, which must not be empty. It
/// serves every number type.
void find_extremes(Extreme extreme, ElementType type, const Lines& lines, const void* in,
                   Index* out, Crew& crew);

}  // namespace redshank::compute
