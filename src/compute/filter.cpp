#include "compute/filter.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/cpu.h"
#include "kernels/rounded.h"

namespace redshank::compute {
namespace {

// Fewer weights than this are not worth another thread.
constexpr Index kGrain = 32768;

/// Packs one panel of one group's direct form.
void pack_panel(const Filter& filter, const FilterSource& source, const std::byte* weights,
                Index group, Index column, std::byte* panel) {
  const kernels::Table& kernels = active_kernels();
  const FilterShape& shape = filter.shape;
  const Index size = size_of(filter.type);
  const Index start = group * source.group_stride + column * source.output_stride;

  const bool rounds = filter.form == FilterForm::Rounded;
  const auto pack = rounds ? kernels.rounded->rounded_pack : kernels.pack;
  const Index tap_bytes =
      shape.channels * kernels.panel_width * size_of(rounds ? WeightType::BFloat16 : filter.type);

  for (Index tap = 0; tap < shape.tap_count(); ++tap) {
    pack({.source = weights + (start + tap_offset(shape, source, tap)) * size,
          .type = filter.type,
          .depth = shape.channels,
          .columns = std::min(kernels.panel_width, shape.outputs - column),
          .depth_stride = source.channel_stride,
          .column_stride = source.output_stride,
          .panels = panel + tap * tap_bytes});
  }
}

/// Calls body(group, column, temporary) for every panel, with room for one panel of float32 twice
/// over.
template <typename Body>
void for_each_panel(const FilterShape& shape, bool needs_temporary, Crew& crew, const Body& body) {
  const Index width = active_kernels().panel_width;
  const Index panels = ceil_div(shape.outputs, width);
  const Index elements = shape.tap_count() * shape.channels * width;

  crew.for_ranges(shape.groups * panels, kGrain / (elements + 1),
                  [&](Index first, Index last, int) {
                    std::vector<float> temporary(needs_temporary ? 2 * elements : 0);
                    for (Index i = first; i < last; ++i)
                      body(i / panels, i % panels * width, std::span(temporary));
                  });
}

/// Writes one panel of each Winograd matrix, from that panel of the direct form.
void transform_panel(const Filter& filter, const std::byte* direct, Index column,
                     std::span<float> temporary, std::byte* packed) {
  const kernels::Table& kernels = active_kernels();
  const PackedMatrix matrix = filter.matrix(0);
  const Index count = matrix.panel_stride();

  const auto* taps = reinterpret_cast<const float*>(direct);
  if (filter.type != WeightType::Float32) {
    kernels.widen({direct, filter.type, temporary.data(), 9 * count});
    taps = temporary.data();
  }
  kernels.winograd_weights({.tile = winograd_tile(filter.form),
                            .taps = {taps, count},
                            .planes = {reinterpret_cast<float*>(packed + matrix.offset(column)),
                                       (filter.matrix(1).data - matrix.data) / kFloatSize},
                            .count = count});
}

void pack_depthwise(const Filter& filter, const FilterSource& source, const std::byte* weights,
                    float* packed) {
  const FilterShape& shape = filter.shape;
  const Index size = size_of(filter.type);
  std::vector<std::byte> row(shape.groups * size);

  for (Index tap = 0; tap < shape.tap_count(); ++tap) {
    const std::byte* const first = weights + tap_offset(shape, source, tap) * size;
    for (Index group = 0; group < shape.groups; ++group) {
      std::memcpy(&row[group * size], first + group * source.group_stride * size, size);
    }
    active_kernels().widen({row.data(), filter.type, packed + tap * shape.groups, shape.groups});
  }
}

/// The shape of each of a filter's matrices, and the bytes from one to the next.
std::pair<PackedMatrix, Index> matrix_layout(const Filter& filter) {
  const FilterShape& shape = filter.shape;
  if (is_direct(filter.form)) {
    const bool rounded = filter.form == FilterForm::Rounded;
    const PackedMatrix matrix{nullptr, shape.tap_count() * shape.channels, shape.outputs,
                              rounded ? WeightType::BFloat16 : filter.type, rounded};
    return {matrix, matrix.bytes()};
  }

  // One more line keeps the planes, which are written together, out of each other's cache sets.
  const PackedMatrix matrix{nullptr, shape.channels, shape.outputs};
  return {matrix, matrix.bytes() + whole_lines(1) * kFloatSize};
}

}  // namespace

Index tap_offset(const FilterShape& shape, const FilterSource& source, Index tap) {
  Index offset = source.first;
  for (std::size_t axis = 3; axis-- > 0; tap /= shape.taps[axis]) {
    offset += tap % shape.taps[axis] * source.tap_strides[axis];
  }
  return offset;
}

std::string_view to_string(FilterForm form) {
  constexpr std::string_view kNames[] = {"direct", "depthwise", "winograd F(2,3)",
                                         "winograd F(4,3)", "direct, bfloat16"};
  return kNames[static_cast<int>(form)];
}

Index Filter::bytes() const {
  if (form == FilterForm::Depthwise) return shape.tap_count() * shape.groups * kFloatSize;
  return checked_multiply(matrix_layout(*this).second,
                          is_direct(form) ? shape.groups : winograd_planes(form));
}

PackedMatrix Filter::matrix(Index index) const {
  auto [matrix, step] = matrix_layout(*this);
  matrix.data = data + index * step;
  return matrix;
}

void pack_filter(const Filter& filter, const FilterSource& source, const void* weights,
                 std::byte* packed, Crew& crew) {
  if (filter.bytes() == 0) return;  // however long its other axes are
  const auto* const bytes = static_cast<const std::byte*>(weights);
  Filter placed = filter;
  placed.data = packed;

  if (filter.form == FilterForm::Depthwise) {
    pack_depthwise(filter, source, bytes, reinterpret_cast<float*>(packed));
  } else if (is_direct(filter.form)) {
    for_each_panel(filter.shape, false, crew, [&](Index group, Index column, std::span<float>) {
      const PackedMatrix matrix = placed.matrix(group);
      pack_panel(filter, source, bytes, group, column,
                 packed + (matrix.data - packed) + matrix.offset(column));
    });
  } else {
    for_each_panel(filter.shape, true, crew, [&](Index, Index column, std::span<float> temporary) {
      auto* const direct =
          reinterpret_cast<std::byte*>(temporary.subspan(temporary.size() / 2).data());
      pack_panel(filter, source, bytes, 0, column, direct);
      transform_panel(placed, direct, column, temporary, packed);
    });
  }
}

void transform_filter(const Filter& filter, const Filter& direct, std::byte* packed, Crew& crew) {
  Filter placed = filter;
  placed.data = packed;

  const PackedMatrix source = direct.matrix(0);
  for_each_panel(filter.shape, true, crew, [&](Index, Index column, std::span<float> temporary) {
    transform_panel(placed, source.data + source.offset(column), column, temporary, packed);
  });
}

}  // namespace redshank::compute
