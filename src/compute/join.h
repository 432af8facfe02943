// Taking whole tensors apart and putting them together, for operators that are not planned.
#pragma once

#include <cstddef>
#include <span>

#include "base/crew.h"
#include "base/index.h"
#include "redshank/value.h"

namespace redshank::compute {

/// A view of `length` positions on an axis, from `start`.
Tensor narrow_axis(const Tensor& tensor, std::size_t axis, Index start, Index length);

/// A view of one position on an axis, without that axis.
Tensor select_on_axis(const Tensor& tensor, std::size_t axis, Index position);

/// One or more tensors of one type, end to end on an axis that the first has. Throws unless their
/// other axes agree.
Tensor concatenate(std::span<const Value> tensors, std::size_t axis, Crew& crew);

/// The same, on a new axis.
Tensor stack(std::span<const Value> tensors, std::size_t axis, Crew& crew);

}  // namespace redshank::compute
