// Matrix products for the types that have no kernel.
#pragma once

#include "base/element_types.h"
#include "base/index.h"

namespace redshank::compute {

/// c = a * b. Strides count elements, and the rows of `a` and `c` are contiguous.
struct PlainProduct {
  Index rows;
  Index columns;
  Index depth;
  const void* a;
  Index a_stride;
  const void* b;
  Index b_row_stride;
  Index b_column_stride;
  void* c;
  Index c_stride;
};

/// For float64, and for integers of 32 and 64 bits, which wrap. Sums are taken in order of depth.
void multiply(ElementType type, const PlainProduct& product);

}  // namespace redshank::compute
