#include "compute/sampling.h"

#include <algorithm>
#include <cmath>

#include "base/require_memory.h"

namespace redshank::compute {
namespace {

double cropped_coordinate(const ResizeAxis& axis, Index o) {
  const auto steps = static_cast<double>(axis.output > 1 ? axis.output - 1 : 2);
  const auto taken = static_cast<double>(axis.output > 1 ? o : 1);
  const double corners = axis.start * (steps - taken) + axis.end * taken;

  // The corners were rounded to float32, which must not carry a place over an edge or a tie.
  return as_float32(corners * static_cast<double>(axis.input - 1) / steps);
}

/// The place in the input that output `o` stands for.
double coordinate(const Sampling& sampling, const ResizeAxis& axis, Index o) {
  const auto x = static_cast<double>(o);
  const auto input = static_cast<double>(axis.input);
  const auto output = static_cast<double>(axis.output);
  const auto unscaled = [&](double place) {
    const double quotient = place * axis.denominator / axis.numerator;
    return sampling.filter == SamplingFilter::Nearest && axis.denominator == 1
               ? as_float32(quotient)
               : quotient;
  };

  using enum Coordinates;
  switch (sampling.coordinates) {
    case HalfPixel: break;
    case HalfPixelSymmetric: return unscaled(x + 0.5 - output / 2) + input / 2 - 0.5;
    case PytorchHalfPixel: return axis.output > 1 ? unscaled(x + 0.5) - 0.5 : 0;
    case TfHalfPixelForNearest: return unscaled(x + 0.5);
    case AlignCorners: return axis.output > 1 ? x * (input - 1) / (output - 1) : 0;
    case Asymmetric: return unscaled(x);
    case CropAndResize: return std::clamp(cropped_coordinate(axis, o), 0.0, input - 1);
  }
  return unscaled(x + 0.5) - 0.5;
}

double nearest(Rounding rounding, const ResizeAxis& axis, double x) {
  using enum Rounding;
  switch (rounding) {
    case HalfDown: return std::ceil(x - 0.5);
    case HalfUp: return std::floor(x + 0.5);
    case Down: break;
    case Up: return std::ceil(x);
    case UpIfShrinking: return axis.numerator < axis.denominator ? std::ceil(x) : std::floor(x);
  }
  return std::floor(x);
}

/// The triangle, or Keys's cubic.
double weight_at(const Sampling& sampling, double distance) {
  if (sampling.filter == SamplingFilter::Linear) return std::max(1 - distance, 0.0);
  const double a = sampling.cubic_coefficient;
  if (distance <= 1) return near_cubic(distance, a);
  return distance < 2 ? far_cubic(distance, a) : 0;
}

std::int32_t within(const ResizeAxis& axis, double position) {
  return static_cast<std::int32_t>(std::clamp(position, 0.0, static_cast<double>(axis.input - 1)));
}

Taps weighted_taps(const Sampling& sampling, const ResizeAxis& axis) {
  const double scale = sampling.antialias ? std::min(axis.numerator / axis.denominator, 1.0) : 1;
  const double reach = (sampling.filter == SamplingFilter::Linear ? 1 : 2) / scale;

  Taps taps{.count = static_cast<Index>(std::ceil(2 * reach))};
  const Index size = checked_multiply(taps.count, axis.output);
  require_memory(size, sizeof(std::int32_t) + sizeof(double));
  taps.positions.resize(size);
  taps.weights.resize(size);

  for (Index o = 0; o < axis.output; ++o) {
    const double x = coordinate(sampling, axis, o);
    double position = std::floor(x - reach) + 1;
    double total = 0;
    for (Index i = o; i < size; i += axis.output, ++position) {
      taps.positions[i] = within(axis, position);
      if (sampling.exclude_outside && taps.positions[i] != position) continue;
      taps.weights[i] = weight_at(sampling, std::abs(x - position) * scale);
      total += taps.weights[i];
    }
    if ((sampling.exclude_outside || scale < 1) && total != 0) {
      for (Index i = o; i < size; i += axis.output) taps.weights[i] /= total;
    }
  }
  return taps;
}

}  // namespace

Taps taps_of(const Sampling& sampling, const ResizeAxis& axis) {
  if (sampling.filter != SamplingFilter::Nearest) return weighted_taps(sampling, axis);

  require_memory(axis.output, sizeof(std::int32_t));
  Taps taps{.positions = std::vector<std::int32_t>(axis.output)};
  for (Index o = 0; o < axis.output; ++o)
    taps.positions[o] =
        within(axis, nearest(sampling.rounding, axis, coordinate(sampling, axis, o)));
  return taps;
}

std::pair<Index, Index> outputs_within(const ResizeAxis& axis) {
  const auto is_outside = [&](Index o) {
    const double x = cropped_coordinate(axis, o);
    return x < 0 || x > as_float32(static_cast<double>(axis.input - 1));
  };
  Index first = 0;
  Index last = axis.output;
  while (first < last && is_outside(first)) ++first;
  while (first < last && is_outside(last - 1)) --last;
  return {first, last};
}

}  // namespace redshank::compute
