#include "compute/unfold.h"

#include <algorithm>
#include <cmath>
#include <complex>

#include "base/small_vector.h"

namespace redshank::compute {
namespace {

using Axes = std::span<const WindowAxis>;

constexpr Index kOutside = -1;

Index product(Axes window, Index WindowAxis::* size) {
  Index count = 1;
  for (const WindowAxis& axis : window) count *= axis.*size;
  return count;
}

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
Index source_of(Axes window, bool transposed, Index pixel, Index tap) {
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

template <typename T>
void unfold_as(Axes window, bool transposed, const T* image, Index channels, Span pixels,
               T* matrix) {
  const Index taps = product(window, &WindowAxis::taps);
  const Index plane = product(window, transposed ? &WindowAxis::output : &WindowAxis::input);

  SmallVector<Index, 64> sources(pixels.count);
  for (Index tap = 0; tap < taps; ++tap) {
    for (Index i = 0; i < pixels.count; ++i)
      sources[i] = source_of(window, transposed, pixels.first + i, tap);

    for (Index channel = 0; channel < channels; ++channel) {
      const T* const from = image + channel * plane;
      T* const to = matrix + (channel * taps + tap) * pixels.count;
      for (Index i = 0; i < pixels.count; ++i)
        to[i] = sources[i] == kOutside ? 0 : from[sources[i]];
    }
  }
}

/// A pixel that takes part in an interpolation.
template <typename T>
struct Corner {
  Index pixel;
  T weight;
};

/// Lists the pixels within the image that surround a moved tap. `offsets` has one for each axis,
/// `offset_stride` apart.
template <typename T>
void list_corners(Axes window, Index pixel, Index tap, const T* offsets, Index offset_stride,
                  T scale, SmallVector<Corner<T>, 8>& corners) {
  corners.clear();
  corners.push_back({0, scale});

  Index stride = 1;
  for (auto i = std::ssize(window); i-- > 0;) {
    const WindowAxis& axis = window[i];
    const double place = static_cast<double>(axis.position(pixel % axis.output, tap % axis.taps)) +
                         offsets[i * offset_stride];
    const bool is_near = axis.input > 0 && place > -1 && place < static_cast<double>(axis.input);
    if (!is_near) {
      corners.clear();
      return;
    }

    const auto low = static_cast<Index>(std::floor(place));
    const auto fraction = static_cast<T>(place - std::floor(place));
    const std::size_t count = corners.size();
    for (std::size_t j = 0; j < count; ++j) {
      const auto [start, weight] = corners[j];
      const Corner<T> above{start + (low + 1) * stride, weight * fraction};
      corners[j] = low < 0 ? above : Corner<T>{start + low * stride, weight * (1 - fraction)};
      if (low >= 0 && fraction > 0 && low + 1 < axis.input) corners.push_back(above);
    }
    stride *= axis.input;
    pixel /= axis.output;
    tap /= axis.taps;
  }
}

template <typename T>
void unfold_as(Axes window, const DeformedImage& image, Span channels, Span pixels, T* matrix) {
  const Index taps = product(window, &WindowAxis::taps);
  const Index places = product(window, &WindowAxis::output);
  const auto* const data = static_cast<const T*>(image.data);
  const auto* const scales = static_cast<const T*>(image.scales);
  SmallVector<Corner<T>, 8> corners;
  SmallVector<T, 256> sums(std::min(channels.count, image.group_channels));

  const auto unfold_tap = [&](Index first, Index last, Index tap) {
    const Index row = first / image.group_channels * taps + tap;
    const T* const offsets =
        static_cast<const T*>(image.offsets) + row * std::ssize(window) * places;
    for (Index i = 0; i < pixels.count; ++i) {
      const Index pixel = pixels.first + i;
      list_corners<T>(window, pixel, tap, offsets + pixel, places,
                      scales != nullptr ? scales[row * places + pixel] : 1, corners);

      const std::span<T> own(sums.data(), last - first);
      std::ranges::fill(own, 0);
      for (const auto [source, weight] : corners) {
        const T* const from = data + source * image.channels + first;
        for (std::size_t c = 0; c < own.size(); ++c) own[c] += weight * from[c];
      }

      T* const to = matrix + ((first - channels.first) * taps + tap) * pixels.count + i;
      for (Index c = 0; c < last - first; ++c) to[c * taps * pixels.count] = own[c];
    }
  };

  const Index end = channels.first + channels.count;
  for (Index first = channels.first; first < end;) {
    const Index last = std::min(end, round_up(first + 1, image.group_channels));
    for (Index tap = 0; tap < taps; ++tap) unfold_tap(first, last, tap);
    first = last;
  }
}

template <typename T>
void fold_as(Axes window, const void* matrix, void* image) {
  std::fill_n(static_cast<T*>(image), product(window, &WindowAxis::input), T{});
  if (std::ranges::any_of(window, [](const WindowAxis& axis) { return axis.output == 0; })) return;

  const WindowAxis width = window.back();
  const Axes outer = window.first(window.size() - 1);
  const Index lines = product(outer, &WindowAxis::output);
  const Index taps = product(window, &WindowAxis::taps);

  const auto* from = static_cast<const T*>(matrix);
  for (Index tap = 0; tap < taps; ++tap) {
    // The places along a line from which this tap lands within the image.
    const Index start = width.position(0, tap % width.taps);
    const auto places_before = [&](Index x) {
      return std::min(ceil_div(std::max<Index>(x - start, 0), width.stride), width.output);
    };
    const Index first = places_before(0);
    const Index last = places_before(width.input);

    for (Index line = 0; line < lines; ++line, from += width.output) {
      const Index target = source_of(outer, false, line, tap / width.taps);
      if (target == kOutside) continue;

      T* const to = static_cast<T*>(image) + target * width.input;
      const auto add = [&](auto stride) {
        for (Index i = first; i < last; ++i)
          to[start + i * stride] = static_cast<T>(to[start + i * stride] + from[i]);
      };
      width.stride == 1 ? add(std::integral_constant<Index, 1>{}) : add(width.stride);
    }
  }
}

}  // namespace

void unfold(ElementType type, Axes window, bool transposed, const void* image, Index channels,
            Span pixels, void* matrix) {
  visit_type<kFloats>(type, [&]<typename T>(std::type_identity<T>) {
    unfold_as(window, transposed, static_cast<const T*>(image), channels, pixels,
              static_cast<T*>(matrix));
  });
}

void unfold(ElementType type, Axes window, const DeformedImage& image, Span channels, Span pixels,
            void* matrix) {
  visit_type<kFloats>(type, [&]<typename T>(std::type_identity<T>) {
    unfold_as(window, image, channels, pixels, static_cast<T*>(matrix));
  });
}

void fold(ElementType type, Axes window, const void* matrix, void* image) {
  const auto fold_visited = [&]<typename T>(std::type_identity<T>) {
    fold_as<T>(window, matrix, image);
  };
  if (kIntegers.contains(type)) {
    visit_unsigned(size_of(type), fold_visited);
  } else if (type == ElementType::Complex64) {
    fold_as<std::complex<float>>(window, matrix, image);
  } else if (type == ElementType::Complex128) {
    fold_as<std::complex<double>>(window, matrix, image);
  } else {
    visit_type<TypeSet{kFloats, ElementType::Bool}>(type, fold_visited);
  }
}

}  // namespace redshank::compute
