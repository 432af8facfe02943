#include "compute/scan.h"

#include <cmath>

#include "base/cpu.h"
#include "base/element_types.h"

namespace redshank::compute {
namespace {

// Neighbouring lines are walked together, so that every cache line that is fetched is used.
constexpr Index kBundle = 64;

/// The extreme values of `width` lines that start at `in`.
template <typename T>
void extreme_values(bool largest, const Lines& lines, const T* in, Index width, T* values) {
  std::copy_n(in, width, values);
  for (Index k = 1; k < lines.length; ++k) {
    for (Index i = 0; i < width; ++i) {
      const T x = in[k * lines.stride + i];
      if ((largest ? x > values[i] : x < values[i]) || std::isnan(x)) values[i] = x;
    }
  }
}

void extreme_values(bool largest, const Lines& lines, const float* in, Index width, float* values) {
  const auto reduction = largest ? kernels::Reduction::Max : kernels::Reduction::Min;
  if (lines.are_rows()) {
    active_kernels().reduce_rows({reduction, {in}, 1, lines.length, values});
  } else {
    active_kernels().reduce_box(
        {reduction, in, {1, 1, lines.length}, {0, 0, lines.stride}, values, width});
  }
}

template <typename T>
void find_in_bundle(Extreme extreme, const Lines& lines, const T* in, Index width, Index* out) {
  T values[kBundle];
  extreme_values(extreme.largest, lines, in, width, values);

  const Index step = extreme.last ? -1 : 1;
  for (Index i = 0; i < width; ++i) {
    const auto matches = [&](T x) { return x == values[i] || std::isnan(x); };
    Index k = extreme.last ? lines.length - 1 : 0;
    // The count bounds the search even if the caller's memory changes under it.
    for (Index left = lines.length - 1; left > 0 && !matches(in[k * lines.stride + i]); --left)
      k += step;
    out[i] = k;
  }
}

template <typename T>
void sum_bundle(RunningSum form, const Lines& lines, const T* in, Index width, T* out) {
  T sums[kBundle] = {};
  for (Index n = 0; n < lines.length; ++n) {
    const Index k = form.reverse ? lines.length - 1 - n : n;
    for (Index i = 0; i < width; ++i) {
      const T before = sums[i];
      sums[i] += in[k * lines.stride + i];
      out[k * lines.inner + i] = form.exclusive ? before : sums[i];
    }
  }
}

}  // namespace

void find_extremes(Extreme extreme, ElementType type, const Lines& lines, const void* in,
                   Index* out, Crew& crew) {
  for_each_bundle(lines, kBundle, crew, [&](Index o, Index i, Index width) {
    visit_type<kNumbers>(type, [&]<typename T>(std::type_identity<T>) {
      find_in_bundle(extreme, lines, static_cast<const T*>(in) + o * lines.outer_stride + i, width,
                     out + o * lines.inner + i);
    });
  });
}

void running_sums(RunningSum form, ElementType type, const Lines& lines, const void* in, void* out,
                  Crew& crew) {
  for_each_bundle(lines, kBundle, crew, [&](Index o, Index i, Index width) {
    const auto sum = [&]<typename T>(std::type_identity<T>) {
      sum_bundle(form, lines, static_cast<const T*>(in) + o * lines.outer_stride + i, width,
                 static_cast<T*>(out) + o * lines.length * lines.inner + i);
    };
    // Unsigned sums have the bits that wrapping signed ones would.
    kFloats.contains(type) ? visit_type<kFloats>(type, sum) : visit_unsigned(size_of(type), sum);
  });
}

}  // namespace redshank::compute
