#pragma once

#include <cstddef>

#include "base/index.h"
#include "compute/minifloat.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Element `index` of contiguous ones.
inline const void* element_at(const void* data, ElementType type, Index index) {
  return static_cast<const std::byte*>(data) + index * size_of(type);
}
inline void* element_at(void* data, ElementType type, Index index) {
  return static_cast<std::byte*>(data) + index * size_of(type);
}

/// Converts `count` contiguous, aligned elements between any two types in kReals.
///
/// A floating-point result is rounded once, to nearest even. An integer keeps the low bits of
/// another integer, and truncates a floating-point value as truncate() does, except that one of
/// fewer than eight bits is zero if that is out of its range, as in ml_dtypes. All but zero is
/// true.
void convert(ElementType from_type, const void* from, ElementType to_type, void* to, Index count,
             Float8Rounding rounding = {});

}  // namespace redshank::compute
