#pragma once

#include "base/crew.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Finds the k largest or smallest elements of each row, in order. Among equals the lower index
/// comes first, and NaN is larger than any number. It serves every number type.
struct TopK {
  ElementType type = ElementType::Float32;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 0;
  Index k = 0;  // from 1 to `columns`
  bool largest = true;

  [[nodiscard]] Index scratch_bytes(int threads) const;

  /// `values` and `indices` are dense.
  void operator()(const void* in, void* values, Index* indices, void* scratch, Crew& crew) const;
};

}  // namespace redshank::compute
