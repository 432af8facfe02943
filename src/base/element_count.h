#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "base/index.h"

namespace redshank {

/// The most elements in a tensor, where an empty axis counts as one. No machine holds as many, and
/// it leaves room to turn a size or a stride into bytes, to round it up and to add a few unchecked.
inline constexpr Index kMostElements = Index{1} << 48;

/// The elements in a tensor, unless none can have that shape: an extent is negative, or they pass
/// kMostElements.
inline std::optional<Index> element_count(std::span<const Index> shape) {
  Index span = 1;
  Index count = 1;
  for (const Index extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(span, std::max<Index>(extent, 1), &span) ||
        span > kMostElements)
      return std::nullopt;
    count *= extent;
  }
  return count;
}

}  // namespace redshank
