// Functions that walk each line in order. They serve every number type.
#pragma once

#include "compute/lines.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Which element of a line to find. As in NumPy, NaN is more extreme than any number.
struct Extreme {
  bool largest = true;
  bool last = false;  // among equals
};

/// out[o * inner + i] = the place of the extreme element of a line, which must not be empty.
void find_extremes(Extreme extreme, ElementType type, const Lines& lines, const void* in,
                   Index* out, Crew& crew);

struct RunningSum {
  bool exclusive = false;  // an element is left out of its own sum
  bool reverse = false;
};

/// Writes the running sums of the lines densely. `out` may be `in`. Integers wrap.
void running_sums(RunningSum form, ElementType type, const Lines& lines, const void* in, void* out,
                  Crew& crew);

}  // namespace redshank::compute
