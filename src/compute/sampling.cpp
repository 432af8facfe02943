#include "compute/sampling.h"

#include <algorithm>
#include <cmath>

namespace redshank::compute {
namespace {

/// The place in the input that output `o` stands for.
double coordinate(const Sampling& sampling, const ResizeAxis& axis, Index o) {
  const auto x = static_cast<double>(o);
  const auto input = static_cast<double>(axis.input);
  const auto output = static_cast<double>(axis.output);
  const auto unscaled = [&](double place) {
    const double quotient = place * axis.denominator / axis.numerator;
    return sampling.filter == Filter::Nearest && axis.denominator == 1 ? as_float32(quotient)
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
  if (sampling.filter == Filter::Linear) return 1 - distance;
  const double a = sampling.cubic_coefficient;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return a * (((distance - 5) * distance + 8) * distance - 4);
}

void write_weighted(const Sampling& sampling, Index input, double x, std::span<Tap> taps) {
  Index position = static_cast<Index>(std::floor(x)) + 1 - std::ssize(taps) / 2;
  double total = 0;
  for (Tap& tap : taps) {
    tap = {std::clamp<Index>(position, 0, input - 1), weight_at(sampling, std::abs(x - position))};
    if (sampling.exclude_outside && tap.position != position) tap.weight = 0;
    total += tap.weight;
    ++position;
  }
  if (!sampling.exclude_outside) return;
  for (Tap& tap : taps) tap.weight /= total;
}

}  // namespace

void write_taps(const Sampling& sampling, const ResizeAxis& axis, Tap* taps) {
  const Index count = sampling.taps();
  for (Index o = 0; o < axis.output; ++o) {
    const double x = coordinate(sampling, axis, o);
    if (sampling.filter == Filter::Nearest) {
      const auto position = static_cast<Index>(nearest(sampling.rounding, axis, x));
      taps[o] = {std::clamp<Index>(position, 0, axis.input - 1), 1};
    } else {
      write_weighted(sampling, axis.input, x, {taps + o * count, taps + (o + 1) * count});
    }
  }
}

}  // namespace redshank::compute
