// Where the pixels of a result come from, on one axis.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vision/image.h"

namespace redshank::vision {

/// Pillow's weights are multiples of one over this.
inline constexpr float kFixedOne = 1 << kernels::ResampleRow::kFractionBits;

/// Pixel i is the sum over t < width of weight(i)[t] * source[first[i] + t], which may be outside.
class Taps {
 public:
  Taps(Index count, Index width);

  [[nodiscard]] Index count() const { return std::ssize(first); }
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] std::span<float> weights(Index i) {
    return std::span(weights_).subspan(i * width_, width_);
  }
  [[nodiscard]] std::span<const float> weights(Index i) const {
    return std::span(weights_).subspan(i * width_, width_);
  }

  /// The first and the count of the pixels that weigh nothing outside [0, size).
  [[nodiscard]] std::pair<Index, Index> inside(Index size) const;

  std::vector<Index> first;  // never falls

 private:
  Index width_;
  std::vector<float> weights_;
};

struct ResizeTaps {
  Taps across;
  Taps down;
  /// Pillow resizes rows first, and stores those in the image's type.
  bool rounds_between = false;

  /// Where the result does not depend on what lies outside a source of this size.
  [[nodiscard]] Rect inside(Size source) const;
};

/// The taps of a window of an image that is resized from one size to another.
ResizeTaps resize_taps(Size source, Size target, Rect window, Interpolation interpolation);

}  // namespace redshank::vision
