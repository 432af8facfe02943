// Where each output of a resized axis reads its input, and with what weights.
#pragma once

#include <cmath>

#include "base/index.h"

namespace redshank::compute {

enum class Filter { Nearest, Linear, Cubic };

/// ONNX's coordinate transformations.
enum class Coordinates {
  HalfPixel,
  HalfPixelSymmetric,
  PytorchHalfPixel,
  TfHalfPixelForNearest,
  AlignCorners,
  Asymmetric,
};

/// How Nearest picks between two neighbours.
enum class Rounding { HalfDown, HalfUp, Down, Up, UpIfShrinking };

struct Sampling {
  Filter filter = Filter::Nearest;
  Coordinates coordinates = Coordinates::HalfPixel;
  Rounding rounding = Rounding::HalfDown;
  float cubic_coefficient = -0.75F;
  bool exclude_outside = false;  // taps beyond an edge have no weight, in place of repeating it

  /// How many inputs an output reads along one axis.
  [[nodiscard]] Index taps() const { return Index{1} << static_cast<int>(filter); }
};

/// One axis. Its scale is numerator / denominator, which keeps a ratio of two sizes exact.
struct ResizeAxis {
  Index input = 1;
  Index output = 1;
  double numerator = 1;
  double denominator = 1;

  [[nodiscard]] bool is_identity() const { return input == output && numerator == denominator; }
};

struct Tap {
  Index position;
  double weight;
};

/// Writes sampling.taps() taps for each output in turn. The input must not be empty.
void write_taps(const Sampling& sampling, const ResizeAxis& axis, Tap* taps);

/// A product or quotient with a float32 scale, rounded as float32 arithmetic would round it. That
/// undoes the scale's own rounding, so that 10 * 0.7f is 7. Large values keep their precision.
inline double as_float32(double value) {
  return std::abs(value) < 0x1p22 ? static_cast<float>(value) : value;
}

}  // namespace redshank::compute
