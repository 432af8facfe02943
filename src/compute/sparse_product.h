#pragma once

#include "base/crew.h"
#include "base/element_types.h"
#include "redshank/sparse_tensor.h"

namespace redshank::compute {

inline constexpr TypeSet kSparseProductTypes{kFloats, kIndices, ElementType::UInt32,
                                             ElementType::UInt64};

/// out = alpha * a * b, for a sparse matrix in any format, which may be read transposed. `b` and
/// `out` are dense matrices of its type and of the right shapes.
///
/// Values with the same indices add up, and integers wrap. Throws if an index is out of range.
void multiply_sparse(const SparseTensor& a, bool transposed, const Tensor& b, float alpha,
                     const Tensor& out, Crew& crew);

}  // namespace redshank::compute
