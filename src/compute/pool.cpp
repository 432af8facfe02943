#include "compute/pool.h"

#include <cmath>
#include <limits>

#include "base/cpu.h"
#include "base/element_types.h"
#include "compute/lines.h"

namespace redshank::compute {
namespace {

/// The part of one axis that an output reads.
struct Reach {
  Index first;    // the position of the first tap that is inside the image
  Index taps;     // how many are
  Index divisor;  // how many count towards an average
};

/// How many of an output's taps lie before `position`.
Index taps_before(const WindowAxis& axis, Index o, Index position) {
  const Index distance = std::max<Index>(position - axis.position(o, 0), 0);
  return std::min(axis.dilation == 1 ? distance : ceil_div(distance, axis.dilation), axis.taps);
}

Reach reach_of(const WindowAxis& axis, Index o, PoolKind kind) {
  const Index skipped = taps_before(axis, o, 0);
  const Index taps = taps_before(axis, o, axis.input) - skipped;
  const bool padding_counts = kind == PoolKind::AverageWithPadding;
  return {axis.position(o, skipped), taps,
          padding_counts ? taps_before(axis, o, axis.input + axis.pad_after) : taps};
}

/// The pixels that one output reads.
struct Box {
  Index offset;
  Index extents[3];
  Index steps[3];
  double divisor;
};

void pool_box(const Pool& pool, const Box& box, const float* in, float* out) {
  const bool is_max = pool.kind == PoolKind::Max;
  active_kernels().reduce_box(
      {.reduction = is_max ? kernels::Reduction::Max : kernels::Reduction::Sum,
       .in = in + box.offset,
       .extents = {box.extents[0], box.extents[1], box.extents[2]},
       .steps = {box.steps[0], box.steps[1], box.steps[2]},
       .out = out,
       .channels = pool.channels,
       .scale = is_max ? 1 : 1 / static_cast<float>(box.divisor)});
}

template <typename T>
void pool_box(const Pool& pool, const Box& box, const T* in, T* out) {
  const bool is_max = pool.kind == PoolKind::Max;
  for (Index c = 0; c < pool.channels; ++c) {
    double total = is_max ? -HUGE_VAL : 0;
    for (Index i = 0; i < box.extents[0]; ++i) {
      for (Index j = 0; j < box.extents[1]; ++j) {
        const T* const line = in + box.offset + i * box.steps[0] + j * box.steps[1] + c;
        for (Index k = 0; k < box.extents[2]; ++k) {
          const double x = line[k * box.steps[2]];
          total = is_max && !std::isnan(x) ? std::max(total, x) : total + x;
        }
      }
    }
    out[c] = static_cast<T>(is_max ? total : total / box.divisor);
  }
}

/// Computes output pixels [first, last), counted through all the images.
template <typename T>
void pool_pixels(const Pool& pool, const T* in, T* out, Index first, Index last) {
  const auto& [depth, height, width] = pool.window.axes;
  const Index row_stride = width.input * pool.input_stride;
  const Index plane_stride = height.input * row_stride;
  const T of_nothing = pool.kind == PoolKind::Max ? std::numeric_limits<T>::lowest() : 0;

  for (Index row = first / width.output; row * width.output < last; ++row) {
    const Index plane = row / height.output;
    const Reach z = reach_of(depth, plane % depth.output, pool.kind);
    const Reach y = reach_of(height, row % height.output, pool.kind);
    const Index row_offset =
        (plane / depth.output * depth.input + z.first) * plane_stride + y.first * row_stride;

    const Index start = row * width.output;
    for (Index pixel = std::max(first, start); pixel < std::min(last, start + width.output);
         ++pixel) {
      const Reach x = reach_of(width, pixel - start, pool.kind);
      T* const to = out + pixel * pool.output_stride;
      if (z.taps == 0 || y.taps == 0 || x.taps == 0) {
        std::fill_n(to, pool.channels, of_nothing);
        continue;
      }
      const Box box{.offset = row_offset + x.first * pool.input_stride,
                    .extents = {z.taps, y.taps, x.taps},
                    .steps = {depth.dilation * plane_stride, height.dilation * row_stride,
                              width.dilation * pool.input_stride},
                    .divisor = static_cast<double>(z.divisor * y.divisor * x.divisor)};
      pool_box(pool, box, in, to);
    }
  }
}

}  // namespace

void Pool::operator()(const void* in, void* out, Crew& crew) const {
  constexpr TypeSet kServed{kFloats, ElementType::Int8, ElementType::UInt8};
  constexpr Index kCostOfPixel = 64;  // of finding its box, as a number of elements read
  const Index cost = std::min(window.taps(), window.input_pixels()) * channels + kCostOfPixel;

  crew.for_ranges(
      images * window.output_pixels(), grain_of(cost), [&](Index first, Index last, int) {
        visit_type<kServed>(type, [&]<typename T>(std::type_identity<T>) {
          pool_pixels(*this, static_cast<const T*>(in), static_cast<T*>(out), first, last);
        });
      });
}

}  // namespace redshank::compute
