#include "compute/unfolded_convolution.h"

#include <array>

namespace redshank::compute {
namespace {

constexpr Index kOutside = -1;

/// The place on one axis of the image that a tap reads for the pixel at `place`, or kOutside.
Index source_of(const WindowAxis& axis, bool transposed, Index place, Index tap) {
  if (!transposed) {
    const Index source = axis.position(place, tap);
    return axis.contains(source) ? source : kOutside;
  }
  const Index distance = place - axis.position(0, tap);
  const bool lands = distance >= 0 && distance % axis.stride == 0;
  return lands && distance / axis.stride < axis.output ? distance / axis.stride : kOutside;
}

/// The same over all the axes, with pixels and taps counted in row-major order.
Index source_of(std::span<const WindowAxis> window, bool transposed, Index pixel, Index tap) {
  Index offset = 0;
  Index stride = 1;
  for (std::size_t i = window.size(); i-- > 0;) {
    const WindowAxis& axis = window[i];
    const Index places = transposed ? axis.input : axis.output;
    const Index source = source_of(axis, transposed, pixel % places, tap % axis.taps);
    if (source == kOutside) return kOutside;

    offset += source * stride;
    stride *= transposed ? axis.output : axis.input;
    pixel /= places;
    tap /= axis.taps;
  }
  return offset;
}

}  // namespace

double UnfoldedConvolution::Shape::flops() const {
  return 2 * static_cast<double>(batch * groups * outputs * pixels) * static_cast<double>(depth);
}

UnfoldedConvolution::UnfoldedConvolution(const Shape& shape, int threads)
    : shape_(shape),
      matrix_bytes_(checked_multiply(shape.depth, kBlock * Index{sizeof(double)})),
      seat_bytes_(checked_add(matrix_bytes_, product(kBlock).scratch_bytes())),
      threads_(threads) {}

BatchedMatMul UnfoldedConvolution::product(Index pixels) const {
  return {{{shape_.outputs, shape_.depth}, {shape_.output_stride, 1}},
          {{shape_.depth, pixels}, {pixels, 1}},
          {{shape_.outputs, pixels}, {shape_.pixels, 1}},
          1,
          shape_.type};
}

void UnfoldedConvolution::operator()(const Unfold& unfold, const void* weights, const void* bias,
                                     void* output, void* scratch, Crew& crew) const {
  const Index blocks = ceil_div(shape_.pixels, kBlock);
  const Index count = shape_.batch * shape_.groups * blocks;

  crew.for_each(count, [&](Index index, int seat) {
    const Index plane = index / blocks;
    const Index group = plane % shape_.groups;
    const Index first = index % blocks * kBlock;
    const Span pixels{first, std::min(kBlock, shape_.pixels - first)};
    std::byte* const matrix = static_cast<std::byte*>(scratch) + seat * seat_bytes_;
    if (shape_.depth > 0) unfold(plane / shape_.groups, group, pixels, matrix);

    visit_type<kFloats>(shape_.type, [&]<typename T>(std::type_identity<T>) {
      T* const out = static_cast<T*>(output) + plane * shape_.outputs * shape_.pixels + first;
      Crew alone;
      product(pixels.count)(static_cast<const T*>(weights) + group * shape_.group_stride, matrix,
                            out, matrix + matrix_bytes_, alone);
      if (bias == nullptr) return;

      for (Index row = 0; row < shape_.outputs; ++row) {
        const T term = static_cast<const T*>(bias)[group * shape_.outputs + row];
        for (Index i = 0; i < pixels.count; ++i) out[row * shape_.pixels + i] += term;
      }
    });
  });
}

void unfold_window(ElementType type, std::span<const WindowAxis> window, bool transposed,
                   const void* image, Index channels, Span pixels, void* matrix) {
  Index taps = 1;
  Index plane = 1;
  for (const WindowAxis& axis : window) {
    taps *= axis.taps;
    plane *= transposed ? axis.output : axis.input;
  }

  std::array<Index, UnfoldedConvolution::kBlock> sources{};
  for (Index tap = 0; tap < taps; ++tap) {
    for (Index i = 0; i < pixels.count; ++i)
      sources[i] = source_of(window, transposed, pixels.first + i, tap);

    visit_type<kFloats>(type, [&]<typename T>(std::type_identity<T>) {
      for (Index channel = 0; channel < channels; ++channel) {
        const T* const from = static_cast<const T*>(image) + channel * plane;
        T* const to = static_cast<T*>(matrix) + (channel * taps + tap) * pixels.count;
        for (Index i = 0; i < pixels.count; ++i)
          to[i] = sources[i] == kOutside ? 0 : from[sources[i]];
      }
    });
  }
}

}  // namespace redshank::compute
