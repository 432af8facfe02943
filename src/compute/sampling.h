// Where each output of a resized axis reads its input, and with what weights.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/index.h"

namespace redshank::compute {

enum class SamplingFilter { Nearest, Linear, Cubic };

/// ONNX's coordinate transformations.
enum class Coordinates {
  HalfPixel,
  HalfPixelSymmetric,
  PytorchHalfPixel,
  TfHalfPixelForNearest,
  AlignCorners,
  Asymmetric,
  CropAndResize,
};

/// How Nearest picks between two neighbours.
enum class Rounding { HalfDown, HalfUp, Down, Up, UpIfShrinking };

struct Sampling {
  SamplingFilter filter = SamplingFilter::Nearest;
  Coordinates coordinates = Coordinates::HalfPixel;
  Rounding rounding = Rounding::HalfDown;
  float cubic_coefficient = -0.75F;
  bool exclude_outside = false;  // taps beyond an edge have no weight, in place of repeating it
  bool antialias = false;        // the filter is stretched by as much as an axis shrinks
};

/// One axis. Its scale is numerator / denominator, which keeps a ratio of two sizes exact.
struct ResizeAxis {
  Index input = 1;
  Index output = 1;
  double numerator = 1;
  double denominator = 1;

  // The part that CropAndResize reads, where 0 is the first input and 1 the last.
  double start = 0;
  double end = 1;

  [[nodiscard]] bool is_identity() const {
    return input == output && numerator == denominator && start == 0 && end == 1;
  }
};

/// Output o reads `count` inputs in rising order. Its tap t is entry t * outputs + o.
struct Taps {
  Index count = 1;
  std::vector<std::int32_t> positions{};
  std::vector<double> weights{};  // none for Nearest
};

/// The input must not be empty, and its positions must fit in 32 bits.
Taps taps_of(const Sampling& sampling, const ResizeAxis& axis);

/// The outputs [first, last) that CropAndResize places within the input.
std::pair<Index, Index> outputs_within(const ResizeAxis& axis);

/// Keys's cubic with the coefficient `a`, at a distance of up to 1, and at one from 1 to 2.
template <typename V, typename Real>
V near_cubic(V distance, Real a) {
  return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
}
template <typename V, typename Real>
V far_cubic(V distance, Real a) {
  return a * (((distance - 5) * distance + 8) * distance - 4);
}

/// A product or quotient with a float32 scale, rounded as float32 arithmetic would round it. That
/// undoes the scale's own rounding, so that 10 * 0.7f is 7. Large values keep their precision.
inline double as_float32(double value) {
  return std::abs(value) < 0x1p22 ? static_cast<float>(value) : value;
}

}  // namespace redshank::compute
