// For shape rules that work out the elements of their outputs: see Inference::tracks_elements.
#pragma once

#include "base/layout.h"
#include "graph/dim.h"

namespace redshank::ops {

/// The elements, in row-major order, of a view that starts at elements[offset].
inline Shape view_elements(const Shape& elements, const Layout& view, Index offset = 0) {
  Shape result;
  for (Index i = 0, count = view.size(); i < count; ++i) {
    Index position = offset;
    Index rest = i;
    for (std::size_t axis = view.rank(); axis-- > 0; rest /= view.shape[axis]) {
      position += rest % view.shape[axis] * view.strides[axis];
    }
    result.push_back(elements[position]);
  }
  return result;
}

/// Whether arithmetic on `dim` is safe. A tensor's integers wrap, but a Dim that overflows throws.
inline bool is_moderate(Dim dim) {
  constexpr Index kLimit = Index{1} << 31;
  return !dim.is_number() || (dim.number() > -kLimit && dim.number() < kLimit);
}

}  // namespace redshank::ops
