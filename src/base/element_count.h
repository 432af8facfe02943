#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "base/index.h"
#include "redshank/element_type.h"

namespace redshank {

/// The elements in a tensor, unless none can have that shape: an extent is negative, or its size in
/// bytes would overflow. The strides of an empty tensor must not overflow either.
inline std::optional<Index> element_count(ElementType type, std::span<const Index> shape) {
  auto bytes = std::max<Index>(static_cast<Index>(size_of(type)), 1);
  Index count = 1;
  for (const Index extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, std::max<Index>(extent, 1), &bytes))
      return std::nullopt;
    count *= extent;
  }
  return count;
}

}  // namespace redshank
