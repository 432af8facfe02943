// Layouts such as chains of views leave behind, and the brute-force meaning of one.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "base/layout.h"

namespace redshank {

inline Extents random_shape(std::mt19937& random, Index longest = 4) {
  Extents shape(random() % 5);
  for (Index& extent : shape) extent = 1 + static_cast<Index>(random() % longest);
  return shape;
}

/// Axes may be permuted, spaced out, reversed and, if `broadcasts`, of stride zero.
inline Layout random_layout(std::mt19937& random, const Extents& shape, bool broadcasts = true) {
  AxisOrder innermost_first = row_major(shape.size());
  std::ranges::reverse(innermost_first);
  if (random() % 2 == 0) std::ranges::shuffle(innermost_first, random);

  Layout layout{shape, Extents(shape.size())};
  Index stride = 1;
  for (const std::size_t axis : innermost_first) {
    const auto form = random() % 10;
    if (form == 0) stride *= 2;
    layout.strides[axis] = form == 1 ? -stride : stride;
    if (form == 2 && broadcasts) layout.strides[axis] = 0;
    if (shape[axis] == 1) layout.strides[axis] = 77;
    stride *= shape[axis];
  }
  return layout;
}

/// The offset of every element, in row-major order.
inline std::vector<Index> offsets_of(const Layout& layout) {
  std::vector<Index> offsets{0};
  for (std::size_t axis = 0; axis < layout.rank(); ++axis) {
    std::vector<Index> finer;
    for (const Index offset : offsets) {
      for (Index i = 0; i < layout.shape[axis]; ++i)
        finer.push_back(offset + i * layout.strides[axis]);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

}  // namespace redshank
