#pragma once

#include "base/index.h"
#include "compute/minifloat.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Converts `count` contiguous, aligned elements between any two types in kReals.
///
/// A floating-point result is rounded once, to nearest even. An integer keeps the low bits of
/// another integer, and truncates a floating-point value as truncate() does, except that one of
/// fewer than eight bits is zero if that is out of its range, as in ml_dtypes. All but zero is
/// true.
void convert(ElementType from_type, const void* from, ElementType to_type, void* to, Index count,
             Float8Rounding rounding = {});

}  // namespace redshank::compute
