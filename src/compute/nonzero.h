#pragma once

#include "base/crew.h"
#include "redshank/value.h"

namespace redshank::compute {

/// The coordinates of the elements of a dense tensor that are not zero, or not empty if they are
/// strings. The result has a row for each axis, and a column for each element, in row-major order.
Tensor find_nonzero(const Tensor& tensor, Crew& crew);

}  // namespace redshank::compute
