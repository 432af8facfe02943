#pragma once

#include "redshank/export.h"
#include "redshank/value.h"

namespace redshank {

/// A tensor that stores only some of its elements. The rest are zero.
///
/// It shares the tensors that it is made of, which must be dense and aligned. Their types and
/// shapes are checked at once, and the indices in them by the operator that reads them.
class REDSHANK_API SparseTensor : public Value {
 public:
  enum class Format { Coordinates, CompressedRows, Blocks };

  /// A handle to nothing. Only what Value offers may be called on it.
  SparseTensor() = default;

  /// COO. For n values, `indices` is int64: (n) row-major positions, or (n, rank) coordinates.
  static SparseTensor of_coordinates(Tensor::Sizes shape, Tensor values, Tensor indices);

  /// CSR, for a matrix. `columns` has an int64 for each value. `row_starts` has one for each row
  /// and one more, or may be empty if there are no values.
  static SparseTensor of_compressed_rows(Tensor::Sizes shape, Tensor values, Tensor columns,
                                         Tensor row_starts);

  /// Blocks. `values` is (height, width, blocks...), and `indices` is int32 (2, blocks): the row
  /// and the column of each, counted in blocks. With no blocks, both may have the shape (0).
  static SparseTensor of_blocks(Tensor::Sizes shape, Tensor values, Tensor indices);

  [[nodiscard]] Format format() const noexcept;
  [[nodiscard]] Tensor::Sizes shape() const noexcept;
  [[nodiscard]] Tensor values() const;

  /// For compressed rows, these are the columns.
  [[nodiscard]] Tensor indices() const;

  /// A handle to nothing, unless the format is CompressedRows.
  [[nodiscard]] Tensor row_starts() const;
};

}  // namespace redshank
