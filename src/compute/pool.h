#pragma once

#include <vector>

#include "base/crew.h"
#include "compute/window.h"
#include "kernels/quantize.h"
#include "redshank/element_type.h"

namespace redshank::compute {

enum class PoolKind {
  Max,                 // passes NaN through
  Average,             // of the pixels that the window covers
  AverageWithPadding,  // counts padding as zeros, but not what hangs over the end of the padding
  Norm,                // the p-norm, where p is Pool::power
};

/// Pooling over channels-last images of float32, float64, int8 or uint8. Bytes have no norm, and
/// have an average on up to three axes. A window that covers no pixel has the type's lowest finite
/// value as its maximum, and otherwise gives zero.
struct Pool {
  PoolKind kind = PoolKind::Max;
  ElementType type = ElementType::Float32;
  std::vector<WindowAxis> axes{};
  Index images = 0;
  Index channels = 0;
  Index input_stride = 0;  // from pixel to pixel
  Index output_stride = 0;
  double power = 2;
  bool column_major = false;  // how `places` number the pixels of an image

  // For an average of bytes.
  kernels::ByteCoding input_coding{};
  kernels::ByteCoding output_coding{};

  [[nodiscard]] double taps() const;

  /// `places`, unless it is null, is dense and channels-last. It takes the place of each first
  /// maximum in an input of (images, channels, pixels), or -1 for a window that covers no pixel.
  void operator()(const void* in, void* out, Index* places, Crew& crew) const;
};

}  // namespace redshank::compute
