#include "compute/extremes.h"

#include <cmath>
#include <cstdint>
#include <utility>

#include "base/cpu.h"
#include "base/element_types.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

// An extreme's value is found first and its place second, as each of those vectorises.

constexpr Index kBundle = 256;

/// The extreme of `length` elements, `stride` apart.
template <typename T>
T extreme_value(bool largest, const T* in, Index length, Index stride) {
  if constexpr (std::is_same_v<T, float>) {
    if (stride == 1) {
      const auto reduction = largest ? kernels::Reduction::Max : kernels::Reduction::Min;
      float value = 0;
      active_kernels().reduce_rows({reduction, {in}, 1, length, &value});
      return value;
    }
  }
  T value = *in;
  for (Index k = 1; k < length; ++k)
    value = largest ? kMax(value, in[k * stride]) : kMin(value, in[k * stride]);
  return value;
}

/// The extremes of `width` neighbouring lines.
template <typename T>
void extreme_values(bool largest, const Lines& lines, const T* in, Index width, T* values) {
  if constexpr (std::is_same_v<T, float>) {
    const auto reduction = largest ? kernels::Reduction::Max : kernels::Reduction::Min;
    active_kernels().reduce_box(
        {reduction, in, {1, 1, lines.length}, {0, 0, lines.stride}, values, width});
  } else {
    std::copy_n(in, width, values);
    for (Index k = 1; k < lines.length; ++k) {
      const T* const row = in + k * lines.stride;
      for (Index i = 0; i < width; ++i)
        values[i] = largest ? kMax(values[i], row[i]) : kMin(values[i], row[i]);
    }
  }
}

/// Whether x is the extreme. If x is NaN, the extreme is too.
template <typename T>
bool matches(T x, T extreme) {
  // NOLINTNEXTLINE(readability-implicit-bool-conversion): a branch would not vectorise
  return (x == extreme) | std::isnan(x);
}

/// Finds the block that holds a line's extreme, and searches only that.
template <typename T>
Index find_in_line(Extreme extreme, const T* in, Index length, Index stride) {
  constexpr Index kBlock = 256;
  const auto value_of = [&](Index block) {
    return extreme_value(extreme.largest, in + block * stride, std::min(kBlock, length - block),
                         stride);
  };
  const auto beats = [&](T a, T b) {
    return !std::isnan(b) && (std::isnan(a) || (extreme.largest ? a > b : a < b));
  };

  Index first = 0;
  T best = value_of(0);
  for (Index block = kBlock; block < length; block += kBlock) {
    if (const T value = value_of(block); extreme.last ? !beats(best, value) : beats(value, best)) {
      first = block;
      best = value;
    }
  }

  Index last = std::min(first + kBlock, length) - 1;
  if (stride == 1) {
    // A lone match is found without a branch: the low bits sum places, and the high ones count.
    constexpr std::int32_t kOneMatch = 1 << 16;
    const auto count = static_cast<std::int32_t>(last - first + 1);
    std::int32_t total = 0;
    for (std::int32_t i = 0; i < count; ++i)
      total += matches(in[first + i], best) ? kOneMatch + i : 0;
    if (total / kOneMatch == 1) return first + total % kOneMatch;
  }

  if (extreme.last) std::swap(first, last);
  while (first != last && !matches(in[first * stride], best)) first += extreme.last ? -1 : 1;
  return first;
}

template <typename T>
void find_in_bundle(Extreme extreme, const Lines& lines, const T* in, Index width, Index* out) {
  T values[kBundle];
  extreme_values(extreme.largest, lines, in, width, values);

  // The wanted end of the lines comes last, so that its matches are the ones that stay.
  std::int32_t places[kBundle] = {};
  for (Index n = 0; n < lines.length; ++n) {
    const auto k = static_cast<std::int32_t>(extreme.last ? n : lines.length - 1 - n);
    const T* const row = in + k * lines.stride;
    for (Index i = 0; i < width; ++i) places[i] = matches(row[i], values[i]) ? k : places[i];
  }
  std::copy_n(places, width, out);
}

}  // namespace

void find_extremes(Extreme extreme, ElementType type, const Lines& lines, const void* in,
                   Index* out, Crew& crew) {
  const Index widest = std::in_range<std::int32_t>(lines.length) ? kBundle : 1;
  for_each_bundle(lines, widest, crew, [&](Index o, Index i, Index width) {
    visit_type<kNumbers>(type, [&]<typename T>(std::type_identity<T>) {
      const T* const from = static_cast<const T*>(in) + o * lines.outer_stride + i;
      Index* const to = out + o * lines.inner + i;
      if (width == 1) {
        *to = find_in_line(extreme, from, lines.length, lines.stride);
      } else {
        find_in_bundle(extreme, lines, from, width, to);
      }
    });
  });
}

}  // namespace redshank::compute
