#include "vision/taps.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/require_memory.h"

namespace redshank::vision {
namespace {

/// Pixels [from, from + count) of `source` pixels that are resized to `target`.
struct Axis {
  Index source;
  Index target;
  Index from;
  Index count;

  /// As OpenCV rounds it.
  [[nodiscard]] double scale() const { return 1 / (real(target) / real(source)); }

  /// Has fill(pixel, weights) write the weights of each pixel, and give its first tap.
  template <typename Fill>
  [[nodiscard]] Taps taps(Index width, const Fill& fill) const {
    Taps taps(count, width);
    for (Index i = 0; i < count; ++i) taps.first[i] = fill(from + i, taps.weights(i));
    return taps;
  }
};

Index floor_of(double x) { return static_cast<Index>(std::floor(x)); }

double triangle(double distance) { return std::max(1 - std::abs(distance), 0.0); }

/// Keys's kernel, whose slope at a distance of one is `a`.
double cubic(double distance, double a) {
  const double d = std::abs(distance);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

Taps nearest_taps(const Axis& axis) {
  return axis.taps(1, [&](Index i, std::span<float> weights) {
    weights[0] = 1;
    return std::min(floor_of(real(i) * axis.scale()), axis.source - 1);
  });
}

template <typename Kernel>
Taps interpolating_taps(const Axis& axis, Index width, const Kernel& kernel) {
  return axis.taps(width, [&](Index i, std::span<float> weights) {
    const double centre = (real(i) + 0.5) * axis.scale() - 0.5;
    const Index first = floor_of(centre) - (width / 2 - 1);
    for (Index t = 0; t < width; ++t)
      weights[t] = static_cast<float>(kernel(real(first + t) - centre));
    return first;
  });
}

/// The kernel stretches as the image shrinks, and is cut off at the image's ends.
template <typename Kernel>
Taps antialiased_taps(const Axis& axis, double radius, const Kernel& kernel) {
  const double stretch = std::max(axis.scale(), 1.0);
  const double support = radius * stretch;
  const Index width = std::min(static_cast<Index>(std::ceil(2 * support)), axis.source);

  std::vector<double> exact(width);
  return axis.taps(width, [&](Index i, std::span<float> weights) {
    const double centre = (real(i) + 0.5) * axis.scale() - 0.5;
    const Index first = std::clamp<Index>(floor_of(centre - support) + 1, 0, axis.source - width);
    for (Index t = 0; t < width; ++t) exact[t] = kernel((real(first + t) - centre) / stretch);
    const double sum = std::accumulate(exact.begin(), exact.end(), 0.0);
    for (Index t = 0; t < width; ++t)
      weights[t] = static_cast<float>(std::round(exact[t] / sum * kFixedOne)) / kFixedOne;
    return first;
  });
}

/// A source pixel is `target` units long, and one of the result `source`.
Taps area_taps(const Axis& axis) {
  const Index common = std::gcd(axis.source, axis.target);
  const Index width = ceil_div(axis.source + axis.target - common, axis.target);
  return axis.taps(width, [&](Index i, std::span<float> weights) {
    const Index start = i * axis.source;
    const Index first = start / axis.target;
    for (Index t = 0; t < width; ++t) {
      const Index covered = std::min((first + t + 1) * axis.target, start + axis.source) -
                            std::max((first + t) * axis.target, start);
      weights[t] = static_cast<float>(real(std::max<Index>(covered, 0)) / real(axis.source));
    }
    return first;
  });
}

/// What OpenCV takes for areas if either axis grows. It is the same on an axis that does.
Taps two_area_taps(const Axis& axis) {
  return axis.taps(2, [&](Index i, std::span<float> weights) {
    const Index first = floor_of(real(i) * axis.scale());
    const auto beyond =
        static_cast<float>(real(i + 1) - real(first + 1) * (real(axis.target) / real(axis.source)));
    weights[1] = beyond <= 0 ? 0 : beyond - std::floor(beyond);
    weights[0] = 1 - weights[1];
    return first;
  });
}

}  // namespace

Taps::Taps(Index count, Index width) : width_(width) {
  require_memory(checked_multiply(count, width + 2), sizeof(float));
  first.resize(count);
  weights_.resize(count * width);
}

std::pair<Index, Index> Taps::inside(Index size) const {
  const auto is_inside = [&](Index i) {
    for (Index t = 0; t < width_; ++t) {
      if (weights(i)[t] != 0 && (first[i] + t < 0 || first[i] + t >= size)) return false;
    }
    return true;
  };

  // From the middle, since a pixel near an end may be inside by a zero weight alone.
  Index start = count() / 2;
  Index end = start;
  while (end < count() && is_inside(end)) ++end;
  while (start > 0 && is_inside(start - 1)) --start;
  return {start, end - start};
}

Rect ResizeTaps::inside(Size source) const {
  const auto [x, width] = across.inside(source.width);
  const auto [y, height] = down.inside(source.height);
  return {x, y, width, height};
}

ResizeTaps resize_taps(Size source, Size target, Rect window, Interpolation interpolation) {
  const bool grows = target.width > source.width || target.height > source.height;
  const auto along = [&](const Axis& axis) {
    if (axis.source == axis.target) return nearest_taps(axis);
    switch (interpolation) {
      case Interpolation::Nearest: return nearest_taps(axis);
      case Interpolation::Linear: return interpolating_taps(axis, 2, triangle);
      case Interpolation::Cubic:
        return interpolating_taps(axis, 4, [](double d) { return cubic(d, -0.75); });
      case Interpolation::Area: return grows ? two_area_taps(axis) : area_taps(axis);
      case Interpolation::PillowBilinear: return antialiased_taps(axis, 1, triangle);
      default: return antialiased_taps(axis, 2, [](double d) { return cubic(d, -0.5); });
    }
  };
  return {along({source.width, target.width, window.x, window.width}),
          along({source.height, target.height, window.y, window.height}),
          interpolation == Interpolation::PillowBilinear ||
              interpolation == Interpolation::PillowBicubic};
}

}  // namespace redshank::vision
