#include "compute/low_bit_product.h"

#include "base/cpu.h"

namespace redshank::compute {
namespace {

// As for float32 weights: reloading the sums between slices this deep costs about 1%.
constexpr Index kSliceDepth = 768;

// Expanding a panel costs as much as multiplying five rows by it. So rows are cut into bands of
// about this many, whose slices still fit in L2, and threads divide each band's columns.
constexpr Index kBandRows = 144;

// Fewer activations than this are grouped sooner than a worker could start.
constexpr Index kGroupingGrain = 8192;

Index slice_floats() { return kSliceDepth * active_kernels().panel_width; }

}  // namespace

LowBitProduct::LowBitProduct(Index rows, const LowBitMatrix& b, Options options, int threads)
    : rows_(rows), band_rows_(rows) {
  // Expanding the codes costs more than unpacking them for two tiles.
  const bool is_few = rows <= 2 * active_kernels().low_bit->tile_rows;
  if (b.panels.depth == 0 || (!options.has_block_indices && (options.quantizes || is_few)))
    route_ = options.quantizes ? Route::Bytes : Route::Floats;

  if (route_ == Route::Expanded) {
    band_rows_ = ceil_div(rows, ceil_div(rows, kBandRows));
    scratch_bytes_ = threads * slice_floats() * kFloatSize;
  } else {
    const Index size = route_ == Route::Bytes ? sizeof(kernels::Group<std::int8_t>)
                                              : sizeof(kernels::Group<float>);
    scratch_bytes_ = checked_multiply(rows, ceil_div(b.panels.depth, b.panels.group) * size);
  }
  blocking_ = Blocking(band_rows_, b.columns, b.panels.depth, threads, ceil_div(rows, band_rows_));
}

Blocking::Window LowBitProduct::window(Index index) const {
  Blocking::Window window = blocking_.window(index);
  window.rows.first = std::min(window.rows.first + window.copy * band_rows_, rows_);
  window.rows.count = std::min(window.rows.count, rows_ - window.rows.first);
  return window;
}

std::string_view LowBitProduct::name() const {
  if (route_ == Route::Expanded) return "expanded gemm";
  return route_ == Route::Bytes ? "low-bit by int8" : "low-bit by float32";
}

void LowBitProduct::operator()(const Operands& operands, Crew& crew) const {
  const kernels::LowBitTable& kernels = *active_kernels().low_bit;
  if (route_ == Route::Floats) {
    multiply_groups(operands, kernels.group_floats, kernels.low_bit_by_floats, crew);
  } else if (route_ == Route::Bytes) {
    multiply_groups(operands, kernels.group_bytes, kernels.low_bit_by_bytes, crew);
  } else {
    crew.for_each(blocking_.count(), [&](Index index, int seat) {
      multiply_expanded(operands, index,
                        static_cast<float*>(operands.scratch) + seat * slice_floats());
    });
  }
}

template <typename T>
void LowBitProduct::multiply_groups(const Operands& operands,
                                    void (*group)(const kernels::Grouping<T>&),
                                    void (*multiply)(const kernels::LowBitProduct<T>&),
                                    Crew& crew) const {
  const kernels::LowBitPanels& panels = operands.b.panels;
  auto* const groups = static_cast<kernels::Group<T>*>(operands.scratch);
  const Index stride = ceil_div(panels.depth, panels.group);

  crew.for_ranges(rows_, kGroupingGrain / (panels.depth + 1), [&](Index first, Index last, int) {
    const Rows<const float> in = operands.a;
    group({{in.data + first * in.stride, in.stride},
           last - first,
           panels,
           {groups + first * stride, stride}});
  });

  crew.for_each(blocking_.count(), [&](Index index, int) {
    const auto [band, rows, columns] = window(index);
    const Rows<float> out = operands.c;
    multiply({.rows = rows.count,
              .columns = columns.count,
              .a = {groups + rows.first * stride, stride},
              .b = operands.b.from(columns.first),
              .c = {out.data + rows.first * out.stride + columns.first, out.stride},
              .epilogue = shifted(operands.epilogue, rows.first, columns.first)});
  });
}

void LowBitProduct::multiply_expanded(const Operands& operands, Index index, float* panel) const {
  const kernels::Table& kernels = active_kernels();
  const auto& [a, b, blocks, c, epilogue, scratch] = operands;
  const auto [band, rows, columns] = window(index);
  const Index end = columns.first + columns.count;
  const Index slices = ceil_div(b.panels.depth, kSliceDepth);

  for (Index slice = 0; slice < slices; ++slice) {
    const Span depth = split(b.panels.depth, kernels::kLargestGroup, slices, slice);
    for (Index column = columns.first; column < end; column += kernels.panel_width) {
      const kernels::LowBitPanels packed = b.from(column);
      kernels.low_bit->expand_panel({packed, depth.first, depth.count, blocks, panel});

      const Epilogue whole = shifted(epilogue, rows.first, column);
      kernels.gemm({.rows = rows.count,
                    .columns = std::min(kernels.panel_width, end - column),
                    .depth = depth.count,
                    .a = {a.data + rows.first * a.stride + depth.first, a.stride},
                    .b = panel,
                    .next_b = packed.data + packed.panel_stride,
                    .c = {c.data + rows.first * c.stride + column, c.stride},
                    .accumulate = slice > 0,
                    .epilogue = slice == slices - 1 ? whole : Epilogue{.bias = whole.bias}});
    }
  }
}

}  // namespace redshank::compute
