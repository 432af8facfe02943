// Products of stacks of matrices, where neither side is known ahead of the run.
#pragma once

#include "base/element_types.h"
#include "base/layout.h"
#include "compute/gemm.h"

namespace redshank::compute {

/// Where matrix `index` of a stack starts. The stack is all but the last two axes of `layout`.
Index matrix_offset(const Layout& layout, Index index);

/// The types that can be multiplied. Integers wrap.
inline constexpr TypeSet kProductTypes{kFloats, kIndices, ElementType::UInt32, ElementType::UInt64};

class BatchedMatMul {
 public:
  /// The three have the same leading axes, then (rows, depth), (depth, columns) and (rows,
  /// columns). The rows of `a` and `c` are contiguous.
  BatchedMatMul(Layout a, Layout b, Layout c, int threads, ElementType type = ElementType::Float32);

  [[nodiscard]] Index scratch_bytes() const { return threads_ * seat_floats_ * kFloatSize; }

  /// The most scratch that any product of this depth needs.
  static Index most_scratch_bytes(Index depth, int threads);

  void operator()(const void* a, const void* b, void* c, void* scratch, Crew& crew) const;

 private:
  template <typename T>
  kernels::Product<T> window(Index index, const void* a, const void* b, void* c) const;
  void multiply_floats(const kernels::Product<float>& window, float* panels) const;

  Layout a_;
  Layout b_;
  Layout c_;
  Index depth_;
  Blocking blocking_;
  Index seat_floats_ = 0;
  int threads_;
  ElementType type_;
};

/// A matrix with any strides.
struct Matrix {
  const float* data;
  Index rows;
  Index columns;
  Index row_stride;
  Index column_stride;
};

/// Whether a product of `rows` rows with `b` is quicker row by row than by packing `b`.
bool is_better_unpacked(Index rows, const Matrix& b);

/// out = vector * b, for a `b` that is contiguous one way or the other.
void multiply_unpacked(const float* vector, const Matrix& b, float* out);

/// Packs `b` into `panels`.
PackedMatrix pack_into(const Matrix& b, float* panels);

}  // namespace redshank::compute
