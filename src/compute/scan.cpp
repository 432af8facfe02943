#include "compute/scan.h"

#include <limits>
#include <utility>

#include "base/cpu.h"
#include "base/element_types.h"
#include "compute/exponentials.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

using kernels::BinaryKind;

// Neighbouring lines are walked together, so that memory is read in long runs.
constexpr Index kBundle = 1024;

template <typename T, typename Combine>
void scan_bundle(ScanForm form, const Lines& lines, const T* in, Index width, T* out, T identity,
                 Combine combine) {
  const Index length = lines.length;
  const Index in_step = form.reverse ? -lines.stride : lines.stride;
  const Index out_step = form.reverse ? -lines.inner : lines.inner;
  if (form.reverse) {
    in += (length - 1) * lines.stride;
    out += (length - 1) * lines.inner;
  }

  // A lone line keeps its total in a register.
  if (width == 1) {
    T total = identity;
    for (Index k = 0; k < length; ++k) {
      const T before = std::exchange(total, combine(total, in[k * in_step]));
      out[k * out_step] = form.exclusive ? before : total;
    }
    return;
  }

  if (form.exclusive) {
    T totals[kBundle];
    std::fill_n(totals, width, identity);
    for (Index k = 0; k < length; ++k) {
      for (Index i = 0; i < width; ++i)
        out[k * out_step + i] = std::exchange(totals[i], combine(totals[i], in[k * in_step + i]));
    }
    return;
  }

  // Otherwise each row of the output holds the totals that the next one needs.
  for (Index i = 0; i < width; ++i) out[i] = combine(identity, in[i]);
  for (Index k = 1; k < length; ++k) {
    const T* const from = in + k * in_step;
    T* const to = out + k * out_step;
    if constexpr (std::is_same_v<T, float>) {
      const auto kind = form.kind == ScanKind::Sum ? BinaryKind::Add : BinaryKind::Multiply;
      active_kernels().zip({kind, {to - out_step}, {from}, {to}, 1, width});
    } else {
      std::transform(from, from + width, to - out_step, to, combine);
    }
  }
}

/// A running log-sum-exp is shift + log1p(rest). The shift is one of the elements, and `rest` sums
/// exp(x - shift) over the others. The shift moves only to an element that is well above it, since
/// each move rounds the whole of `rest`.
template <typename T>
void log_sum_exp_bundle(const Lines& lines, const T* in, Index width, T* out) {
  T shifts[kBundle];
  double rests[kBundle];
  std::fill_n(shifts, width, -std::numeric_limits<T>::infinity());
  std::fill_n(rests, width, 0);

  // Lines are taken a tile at a time, so that exponentials and logarithms come in long runs.
  constexpr Index kTile = kBundle;
  T tile_shifts[kTile];
  T terms[kTile];
  bool moved[kTile];
  for (Index first = 0; first < lines.length; first += kTile / width) {
    const Index rows = std::min(kTile / width, lines.length - first);
    const std::span<T> tile(terms, rows * width);
    const auto for_each_element = [&](auto body) {
      for (Index r = 0; r < rows; ++r) {
        for (Index i = 0; i < width; ++i) body(first + r, i, r * width + i);
      }
    };

    for_each_element([&](Index k, Index i, Index t) {
      const T x = in[k * lines.stride + i];
      const T gap = x == shifts[i] ? 0 : x - shifts[i];  // two infinities have none
      moved[t] = gap > 1;
      if (moved[t]) shifts[i] = x;
      terms[t] = moved[t] ? -gap : gap;
      tile_shifts[t] = shifts[i];
    });
    take_exp(tile);
    for_each_element([&](Index /*k*/, Index i, Index t) {
      rests[i] = moved[t] ? (rests[i] + 1) * terms[t] : rests[i] + terms[t];
      terms[t] = static_cast<T>(rests[i]);
    });
    take_log1p(tile);
    for_each_element(
        [&](Index k, Index i, Index t) { out[k * lines.inner + i] = tile_shifts[t] + terms[t]; });
  }
}

}  // namespace

void scan(ScanForm form, ElementType type, const Lines& lines, const void* in, void* out,
          Crew& crew) {
  // A line's totals do not depend on its bundle, so bundles may be cut to suit the threads.
  const Index share = ceil_div(lines.inner, ceil_div(crew.size(), std::max<Index>(lines.outer, 1)));
  const Index widest = std::clamp<Index>(round_up(share, 16), 64, kBundle);
  for_each_bundle(lines, widest, crew, [&](Index o, Index i, Index width) {
    const auto run = [&]<typename T>(std::type_identity<T>) {
      const T* const from = static_cast<const T*>(in) + o * lines.outer_stride + i;
      T* const to = static_cast<T*>(out) + o * lines.length * lines.inner + i;
      if (form.kind == ScanKind::Sum) {
        scan_bundle(form, lines, from, width, to, T{0}, kAdd);
      } else if (form.kind == ScanKind::Product) {
        scan_bundle(form, lines, from, width, to, T{1}, kMultiply);
      } else if constexpr (std::is_floating_point_v<T>) {
        log_sum_exp_bundle(lines, from, width, to);
      }
    };
    // Unsigned totals have the bits that wrapping signed ones would.
    kFloats.contains(type) ? visit_type<kFloats>(type, run) : visit_unsigned(size_of(type), run);
  });
}

}  // namespace redshank::compute
