// Running totals along lines.
#pragma once

#include "compute/lines.h"
#include "redshank/element_type.h"

namespace redshank::compute {

enum class ScanKind {
  Sum,
  Product,
  LogSumExp,  // of float32 or float64, and neither exclusive nor reversed
};

struct ScanForm {
  ScanKind kind = ScanKind::Sum;
  bool exclusive = false;  // an element is left out of its own total
  bool reverse = false;
};

/// Writes the running totals of lines of any number type densely. `out` may be `in`. Integers wrap.
void scan(ScanForm form, ElementType type, const Lines& lines, const void* in, void* out,
          Crew& crew);

}  // namespace redshank::compute
