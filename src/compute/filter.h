// A convolution's weights, and the forms that they are packed in.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "compute/gemm.h"

namespace redshank::compute {

enum class FilterForm {
  Direct,     // for each group, a packed matrix of (taps x channels) by outputs
  Depthwise,  // float32, taps by groups
  Winograd2,  // for each element of a transformed tile, a packed matrix of channels by outputs
  Winograd4,
  Rounded,  // as Direct, for products in bfloat16
};

std::string_view to_string(FilterForm form);

constexpr bool is_direct(FilterForm form) {
  return form == FilterForm::Direct || form == FilterForm::Rounded;
}

/// The side of a Winograd form's output tile, and the number of elements in a transformed one.
constexpr Index winograd_tile(FilterForm form) { return form == FilterForm::Winograd2 ? 2 : 4; }
constexpr Index winograd_planes(FilterForm form) { return form == FilterForm::Winograd2 ? 16 : 36; }

struct FilterShape {
  Index groups = 1;
  Index outputs = 0;   // of each group
  Index channels = 0;  // of each group
  std::array<Index, 3> taps{1, 1, 1};

  [[nodiscard]] Index tap_count() const { return taps[0] * taps[1] * taps[2]; }
};

/// Where the weights lie in a model's tensor.
struct FilterSource {
  Index first = 0;  // the offset of the first weight
  Index group_stride = 0;
  Index output_stride = 0;
  Index channel_stride = 0;
  std::array<Index, 3> tap_strides{};
};

/// The offset of a tap's first weight. Taps are counted row-major.
Index tap_offset(const FilterShape& shape, const FilterSource& source, Index tap);

struct Filter {
  FilterShape shape{};
  FilterForm form = FilterForm::Direct;
  WeightType type = WeightType::Float32;  // of the source, which only the direct form keeps
  const std::byte* data = nullptr;

  [[nodiscard]] Index bytes() const;

  /// The matrix of a group, or of an element of a Winograd tile.
  [[nodiscard]] PackedMatrix matrix(Index index) const;
};

/// Writes the bytes of `filter` to `packed`, from `weights` of any alignment.
void pack_filter(const Filter& filter, const FilterSource& source, const void* weights,
                 std::byte* packed, Crew& crew);

/// The same for a Winograd form, from the direct form.
void transform_filter(const Filter& filter, const Filter& direct, std::byte* packed, Crew& crew);

}  // namespace redshank::compute
