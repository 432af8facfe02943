#include "compute/gemm.h"

#include <algorithm>

#include "base/cpu.h"
#include "base/system.h"
#include "kernels/rounded.h"
#include "value/tensor.h"

namespace redshank::compute {
namespace {

// L2 feeds the kernel as well as L1 does, so a slice need not fit in L1. At this depth, reloading
// the sums between slices costs about 1%.
constexpr Index kSliceDepth = 768;

// Fewer multiply-adds than this, about two microseconds' worth, do not pay for a task.
constexpr double kLeastTaskWork = 100'000;

// A product of few rows waits for its weights, as long as one of this many rows computes.
constexpr Index kMemoryBoundRows = 8;

}  // namespace

WeightType weight_type(ElementType type) {
  if (type == ElementType::Float32) return WeightType::Float32;
  return type == ElementType::Float16 ? WeightType::Float16 : WeightType::BFloat16;
}

Index PackedMatrix::panel_stride() const { return depth * active_kernels().panel_width; }

Index PackedMatrix::bytes() const {
  return checked_multiply(round_up(columns, active_kernels().panel_width), depth * size_of(type));
}

Index PackedMatrix::offset(Index column, Index k) const {
  return (column * depth + k * active_kernels().panel_width) * size_of(type);
}

bool can_round(Index depth) {
  return active_kernels().rounded != nullptr && depth > 0 && depth % kernels::kRoundedDepth == 0;
}

void pack_matrix(const Tensor& matrix, std::byte* panels, Crew& crew, bool rounded) {
  const kernels::Table& kernels = active_kernels();
  const Layout layout = layout_of(matrix);
  const WeightType type = weight_type(matrix.type());
  const PackedMatrix packed{panels, layout.shape[0], layout.shape[1],
                            rounded ? WeightType::BFloat16 : type};
  const auto pack = rounded ? kernels.rounded->rounded_pack : kernels.pack;

  // The source is read in slabs along its outer axis, so that little of it is resident at once.
  constexpr Index kSlabElements = Index{1} << 20;
  const std::size_t outer = layout.order()[0];
  const Index slabs = ceil_div(layout.size(), kSlabElements);

  for (Index slab = 0; slab < slabs; ++slab) {
    Span spans[2] = {{0, packed.depth}, {0, packed.columns}};
    spans[outer] = split(layout.shape[outer], kernels.panel_width, slabs, slab);
    const Span depth = spans[0];
    const Span columns = spans[1];
    const Tensor source =
        view_of(matrix, {{depth.count, columns.count}, layout.strides},
                depth.first * layout.strides[0] + columns.first * layout.strides[1]);

    const Index grain =
        ceil_div(kSlabElements / 16, std::max<Index>(depth.count, 1) * kernels.panel_width);
    crew.for_ranges(ceil_div(columns.count, kernels.panel_width), grain,
                    [&](Index first, Index last, int) {
                      const Index column = first * kernels.panel_width;
                      pack({.source = static_cast<const std::byte*>(source.data()) +
                                      column * layout.strides[1] * size_of(type),
                            .type = type,
                            .depth = depth.count,
                            .columns = std::min(last * kernels.panel_width, columns.count) - column,
                            .depth_stride = layout.strides[0],
                            .column_stride = layout.strides[1],
                            .panels = panels + packed.offset(columns.first + column, depth.first),
                            .panel_stride = packed.panel_stride()});
                    });
    release_pages(source);
  }
}

Epilogue shifted(Epilogue epilogue, Index row, Index column) {
  if (epilogue.bias != nullptr) epilogue.bias += column;
  if (epilogue.residual.data != nullptr)
    epilogue.residual.data += row * epilogue.residual.stride + column;
  return epilogue;
}

void multiply(kernels::Gemm window, const PackedMatrix& b, Index column) {
  const kernels::Table& kernels = active_kernels();
  window.b = b.data + b.offset(column);
  window.panel_stride = b.panel_stride();
  window.b_type = b.type;

  if (b.rounded) {
    kernels.rounded->rounded_gemm(window);  // which has slices of its own
    return;
  }

  // A single tile of rows reads each weight once, so it has nothing to keep in cache.
  const Index deepest = b.type == WeightType::Float32 ? kSliceDepth : kernels::kWidenedDepth;
  if (window.rows <= kernels.tile_rows || b.depth <= deepest) {
    kernels.gemm(window);
    return;
  }

  // A slice is several whole taps, or part of one.
  const Index parts = ceil_div(window.depth, deepest);
  const Index runs = ceil_div(window.taps, std::max<Index>(deepest / window.depth, 1));

  kernels::Gemm slice = window;
  for (Index run = 0; run < runs; ++run) {
    const Span taps = split(window.taps, 1, runs, run);
    for (Index part = 0; part < parts; ++part) {
      const Span depth = split(window.depth, 16, parts, part);
      const Index k = taps.first * window.depth + depth.first;
      const Index next_k = k + taps.count * depth.count;
      const bool last = next_k == b.depth;

      if (window.row_starts != nullptr) {
        slice.row_starts = window.row_starts + taps.first * window.rows;
        slice.row_offset = window.row_offset + depth.first;
      } else {
        slice.a.data = window.a.data + depth.first;
      }
      slice.taps = taps.count;
      slice.depth = depth.count;
      slice.b = b.data + b.offset(column, k);
      slice.next_b = last ? window.next_b : b.data + b.offset(column, next_k);
      slice.accumulate = window.accumulate || k > 0;
      slice.epilogue = last ? window.epilogue : Epilogue{.bias = window.epilogue.bias};
      kernels.gemm(slice);
    }
  }
}

Blocking::Blocking(Index rows, Index columns, Index depth, int threads, Index copies)
    : rows_(rows), columns_(columns), copies_(copies) {
  const kernels::Table& kernels = active_kernels();
  column_unit_ = kernels.panel_width * (rows <= 3 ? 4 : 1);  // the kernel's wide strips
  const Index row_units = ceil_div(rows, kernels.tile_rows);
  const Index column_units = ceil_div(columns, column_unit_);

  // A slice of a window's rows may nearly fill L2, and its sums take up to a quarter.
  const auto cache_floats = static_cast<Index>(system::level2_cache_size()) / kFloatSize;
  const Index most_rows = std::clamp<Index>(cache_floats * 7 / 8 / kSliceDepth, 48, 256);
  row_blocks_ = std::max<Index>(ceil_div(rows, most_rows), 1);
  const Index most_columns = cache_floats / 4 / std::max<Index>(ceil_div(rows, row_blocks_), 1);
  column_blocks_ =
      std::clamp<Index>(ceil_div(columns, most_columns), 1, std::max<Index>(column_units, 1));
  if (threads == 1) return;

  const double work = static_cast<double>(std::max(rows, kMemoryBoundRows)) *
                      static_cast<double>(columns) * static_cast<double>(depth + 8) *
                      static_cast<double>(copies);
  const auto wanted = static_cast<Index>(std::min(work / kLeastTaskWork, 8.0 * threads));
  grain_ = std::max<Index>(count() / std::max<Index>(wanted, 1), 1);
  if (wanted < 2) return;

  // Threads divide the larger operand between them, and each reads all of the smaller.
  const bool by_rows = rows >= columns;
  Index& first = by_rows ? row_blocks_ : column_blocks_;
  Index& second = by_rows ? column_blocks_ : row_blocks_;
  column_major_ = !by_rows;
  const Index first_limit = by_rows ? ceil_div(row_units, 4) : column_units;
  const Index second_limit = by_rows ? column_units : ceil_div(row_units, 2);

  first = std::max(
      first, std::min(round_up(std::max(first, wanted / (copies * second)), threads), first_limit));
  second = std::max(
      second, std::min(ceil_div(std::min<Index>(wanted, threads), copies * first), second_limit));
}

Blocking::Window Blocking::window(Index index) const {
  const Index blocks = row_blocks_ * column_blocks_;
  const Index block = index % blocks;
  const Index row = column_major_ ? block % row_blocks_ : block / column_blocks_;
  const Index column = column_major_ ? block / row_blocks_ : block % column_blocks_;
  return {index / blocks, split(rows_, active_kernels().tile_rows, row_blocks_, row),
          split(columns_, column_unit_, column_blocks_, column)};
}

Index Blocking::most_rows() const {
  return longest_part(rows_, active_kernels().tile_rows, row_blocks_);
}

Index Blocking::most_columns() const {
  return longest_part(columns_, column_unit_, column_blocks_);
}

void multiply(const Blocking& blocking, Rows<const float> a, const PackedMatrix& b, Rows<float> c,
              const Epilogue& epilogue, Crew& crew) {
  crew.for_each(blocking.count(), [&](Index index, int) {
    const auto [copy, rows, columns] = blocking.window(index);
    multiply({.rows = rows.count,
              .columns = columns.count,
              .depth = b.depth,
              .a = {a.data + rows.first * a.stride, a.stride},
              .next_b = b.data + b.offset(blocking.next_column(index)),
              .c = {c.data + rows.first * c.stride + columns.first, c.stride},
              .epilogue = shifted(epilogue, rows.first, columns.first)},
             b, columns.first);
  });
}

}  // namespace redshank::compute
