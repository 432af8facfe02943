// The geometry of a window that slides over an image, as in convolution and pooling.
#pragma once

#include <algorithm>
#include <array>

#include "base/index.h"

namespace redshank::compute {

/// One spatial axis. Tap t of output o reads input o * stride + t * dilation - pad_before.
struct WindowAxis {
  Index input = 1;
  Index output = 1;
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad_before = 0;
  Index pad_after = 0;

  [[nodiscard]] Index position(Index o, Index tap) const {
    return o * stride + tap * dilation - pad_before;
  }
  [[nodiscard]] bool contains(Index position) const { return position >= 0 && position < input; }

  /// Whether each output reads just the input in its own place.
  [[nodiscard]] bool is_identity() const {
    return taps == 1 && input == output && pad_before == 0 && (stride == 1 || input == 1);
  }
};

/// Depth, height and width. An image with fewer axes has trivial leading ones.
struct Window {
  std::array<WindowAxis, 3> axes{};

  [[nodiscard]] const WindowAxis& depth() const { return axes[0]; }
  [[nodiscard]] const WindowAxis& height() const { return axes[1]; }
  [[nodiscard]] const WindowAxis& width() const { return axes[2]; }

  [[nodiscard]] Index input_pixels() const { return axes[0].input * axes[1].input * axes[2].input; }
  [[nodiscard]] Index output_pixels() const {
    return axes[0].output * axes[1].output * axes[2].output;
  }
  [[nodiscard]] Index taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  [[nodiscard]] bool is_identity() const {
    return std::ranges::all_of(axes, &WindowAxis::is_identity);
  }
};

}  // namespace redshank::compute
