// Matrix products with packed weights: how they are blocked for the caches and split over threads.
//
// Every sum is taken in order of depth however the work is cut, so none of this affects a result.
#pragma once

#include <cstddef>

#include "base/crew.h"
#include "compute/span.h"
#include "kernels/kernels.h"
#include "redshank/value.h"

namespace redshank::compute {

using kernels::Epilogue;
using kernels::Rows;
using kernels::WeightType;

inline constexpr Index kFloatSize = sizeof(float);

/// `count` floats, rounded up to whole cache lines.
constexpr Index whole_lines(Index count) { return round_up(count, 16); }

constexpr Index size_of(WeightType type) { return type == WeightType::Float32 ? 4 : 2; }

/// The type of a tensor of float32, float16 or bfloat16.
WeightType weight_type(ElementType type);

/// A matrix of `depth` by `columns`, in the panels that the GEMM kernel reads.
struct PackedMatrix {
  const std::byte* data = nullptr;
  Index depth = 0;
  Index columns = 0;
  WeightType type = WeightType::Float32;
  bool rounded = false;  // for kernels/rounded.h, so its type is bfloat16

  [[nodiscard]] Index panel_stride() const;
  [[nodiscard]] Index bytes() const;

  /// Where row `k` of the panel that starts at `column` lies, in bytes from the start.
  [[nodiscard]] Index offset(Index column, Index k = 0) const;
};

/// Whether this processor has a bfloat16 product for weights of this depth.
bool can_round(Index depth);

/// Packs a two-dimensional tensor of any layout into `panels`. A mapped tensor's pages are released
/// as they are read.
void pack_matrix(const Tensor& matrix, std::byte* panels, Crew& crew, bool rounded = false);

/// The epilogue of the window that starts at (row, column).
Epilogue shifted(Epilogue epilogue, Index row, Index column);

/// Runs the kernel on the columns of `b` from `column` on, in slices of the depth that suit the
/// caches. `window` describes everything but `b`.
void multiply(kernels::Gemm window, const PackedMatrix& b, Index column);

/// Cuts each of `copies` products into windows. Neighbours in number share the most data.
class Blocking {
 public:
  struct Window {
    Index copy;
    Span rows;
    Span columns;
  };

  Blocking() = default;
  Blocking(Index rows, Index columns, Index depth, int threads, Index copies = 1);

  /// Cuts the columns only between groups of `size`.
  void keep_groups_whole(Index size) {
    column_unit_ = size;
    column_blocks_ = std::min(column_blocks_, columns_ / size);
  }

  [[nodiscard]] Index count() const { return copies_ * row_blocks_ * column_blocks_; }
  [[nodiscard]] Window window(Index index) const;

  /// The fewest windows that are worth a task.
  [[nodiscard]] Index grain() const { return grain_; }

  /// The first column of the window that most likely follows this one on its thread.
  [[nodiscard]] Index next_column(Index index) const {
    return window((index + 1) % count()).columns.first;
  }

  /// No window is larger than this.
  [[nodiscard]] Index most_rows() const;
  [[nodiscard]] Index most_columns() const;

 private:
  Index rows_ = 0;
  Index columns_ = 0;
  Index copies_ = 0;
  Index row_blocks_ = 1;
  Index column_blocks_ = 1;
  Index column_unit_ = 1;
  Index grain_ = 1;
  bool column_major_ = false;
};

/// c = epilogue(a * b), with a blocking made for it.
void multiply(const Blocking& blocking, Rows<const float> a, const PackedMatrix& b, Rows<float> c,
              const Epilogue& epilogue, Crew& crew);

}  // namespace redshank::compute
