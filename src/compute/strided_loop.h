// A parallel loop over every element of a shape, for operands with any strides.
//
// Axes that continue one another in every operand are merged, and the two innermost that remain are
// cut into blocks. The body thus sees small matrices, whatever the rank.
#pragma once

#include <span>

#include "base/crew.h"
#include "base/layout.h"

namespace redshank::compute {

/// A run of merged axes. It has the strides of `axis`, the innermost of them.
struct AxisRun {
  Index extent;
  std::size_t axis;
};

/// The runs of a shape, innermost first in the memory of the first operand.
SmallVector<AxisRun> merge_axes(const Extents& shape, std::span<const Extents> strides);

class StridedLoop {
 public:
  /// A matrix within each operand. Its element (r, c) in operand i is at
  /// offsets[i] + r * row_stride(i) + c * column_stride(i).
  struct Block {
    std::span<const Index> offsets;
    Index rows;
    Index columns;
  };

  struct Options {
    /// The most elements in a block.
    Index block_size = 4096;
    /// The fewest elements that are worth handing to another thread.
    Index grain = 16384;
    /// If operand 1 is contiguous on an axis other than the columns, make that one the rows.
    bool transposing = false;
  };

  StridedLoop() = default;

  /// `strides` has an entry for each operand. The loop follows the memory order of the first.
  StridedLoop(const Extents& shape, std::span<const Extents> strides, Options options);
  StridedLoop(const Extents& shape, std::span<const Extents> strides)
      : StridedLoop(shape, strides, Options{}) {}

  [[nodiscard]] Index row_stride(std::size_t operand) const { return row_strides_[operand]; }
  [[nodiscard]] Index column_stride(std::size_t operand) const { return column_strides_[operand]; }

  /// An operand over the merged axes.
  [[nodiscard]] Layout layout(std::size_t operand) const;

  /// Calls body(block, seat) for every block.
  template <typename Body>
  void run(Crew& crew, const Body& body) const {
    run(crew, &body, [](const void* erased, const Block& block, int seat) {
      (*static_cast<const Body*>(erased))(block, seat);
    });
  }

 private:
  using Visitor = void (*)(const void* body, const Block& block, int seat);

  void run(Crew& crew, const void* body, Visitor visit) const;
  void run_blocks(Index first, Index last, int seat, const void* body, Visitor visit) const;

  Index rows_ = 0;
  Index columns_ = 0;
  Index block_rows_ = 1;
  Index block_columns_ = 1;
  Index blocks_ = 0;
  Index grain_ = 1;  // in blocks
  SmallVector<Index, 4> row_strides_;
  SmallVector<Index, 4> column_strides_;

  // The blocks form a grid, innermost axis first. A step along axis a moves operand i by
  // steps_[a * operands + i].
  Extents grid_;
  SmallVector<Index, 12> steps_;
};

}  // namespace redshank::compute
