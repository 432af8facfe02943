#pragma once

#include "base/index.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Converts `count` contiguous, aligned elements between any two types.
///
/// A floating-point result is rounded once, to nearest even. An integer keeps the low bits of
/// another integer, and truncates a floating-point value as truncate() does. All but zero is true.
void convert(ElementType from_type, const void* from, ElementType to_type, void* to, Index count);

}  // namespace redshank::compute
