#include "compute/strided_loop.h"

#include <algorithm>

namespace redshank::compute {

SmallVector<AxisRun> merge_axes(const Extents& shape, std::span<const Extents> strides) {
  const AxisOrder order = Layout{shape, strides[0]}.order();
  SmallVector<AxisRun> runs;
  for (std::size_t i = order.size(); i-- > 0;) {
    const std::size_t axis = order[i];
    if (shape[axis] == 1) continue;

    const auto continues = [&](const Extents& operand) {
      return operand[axis] == operand[runs.back().axis] * runs.back().extent;
    };
    if (!runs.empty() && std::ranges::all_of(strides, continues)) {
      runs.back().extent *= shape[axis];
    } else {
      runs.push_back({shape[axis], axis});
    }
  }
  return runs;
}

StridedLoop::StridedLoop(const Extents& shape, std::span<const Extents> strides, Options options) {
  SmallVector<AxisRun> runs = merge_axes(shape, strides);
  const auto extent = [&](std::size_t run) { return run < runs.size() ? runs[run].extent : 1; };
  const auto stride = [&](std::size_t run, const Extents& operand) {
    return run < runs.size() ? operand[runs[run].axis] : 0;
  };

  Index widest = options.block_size;
  for (std::size_t run = 1; options.transposing && run < runs.size(); ++run) {
    if (stride(run, strides[1]) != 1 || stride(0, strides[1]) == 0) continue;
    constexpr Index kSquare = 64;  // a block of each operand fits in L1
    std::swap(runs[1], runs[run]);
    widest = std::max(kSquare, options.block_size / std::max<Index>(extent(1), 1));
    break;
  }

  columns_ = extent(0);
  rows_ = extent(1);
  block_columns_ = std::clamp<Index>(columns_, 1, std::min(widest, options.block_size));
  block_rows_ = std::max<Index>(std::min(rows_, options.block_size / block_columns_), 1);
  grain_ = ceil_div(options.grain, block_rows_ * block_columns_);

  for (const Extents& operand : strides) {
    column_strides_.push_back(runs.empty() ? 1 : stride(0, operand));
    row_strides_.push_back(stride(1, operand));
  }

  for (std::size_t run = 0; run < std::max<std::size_t>(runs.size(), 2); ++run) {
    Index block = 1;
    if (run < 2) block = run == 0 ? block_columns_ : block_rows_;
    grid_.push_back(ceil_div(extent(run), block));
    for (const Extents& operand : strides) steps_.push_back(stride(run, operand) * block);
  }
  blocks_ = checked_product(grid_);
}

Layout StridedLoop::layout(std::size_t operand) const {
  Layout layout{{columns_, rows_}, {column_strides_[operand], row_strides_[operand]}};
  for (std::size_t axis = 2; axis < grid_.size(); ++axis) {
    layout.shape.push_back(grid_[axis]);
    layout.strides.push_back(steps_[axis * row_strides_.size() + operand]);
  }
  return layout;
}

void StridedLoop::run(Crew& crew, const void* body, Visitor visit) const {
  crew.for_ranges(blocks_, grain_, [&](Index first, Index last, int seat) {
    run_blocks(first, last, seat, body, visit);
  });
}

void StridedLoop::run_blocks(Index first, Index last, int seat, const void* body,
                             Visitor visit) const {
  const std::size_t operands = row_strides_.size();
  Extents position(grid_.size(), 0);
  SmallVector<Index, 8> offsets(operands, 0);
  const auto move = [&](std::size_t axis, Index distance) {
    position[axis] += distance;
    for (std::size_t i = 0; i < operands; ++i) offsets[i] += distance * steps_[axis * operands + i];
  };

  Index rest = first;
  for (std::size_t axis = 0; rest > 0; rest /= grid_[axis++]) move(axis, rest % grid_[axis]);

  for (Index block = first; block < last; ++block) {
    visit(body,
          {offsets, std::min(block_rows_, rows_ - position[1] * block_rows_),
           std::min(block_columns_, columns_ - position[0] * block_columns_)},
          seat);

    std::size_t axis = 0;
    for (; axis < grid_.size() && position[axis] + 1 == grid_[axis]; ++axis)
      move(axis, -position[axis]);
    if (axis < grid_.size()) move(axis, 1);
  }
}

}  // namespace redshank::compute
