#pragma once

#include "base/crew.h"
#include "compute/window.h"
#include "redshank/element_type.h"

namespace redshank::compute {

enum class PoolKind {
  Max,                 // passes NaN through
  Average,             // of the pixels that the window covers
  AverageWithPadding,  // counts padding as zeros, but not what hangs over the end of the padding
};

/// Pooling over channels-last images of float32, float64, int8 or uint8. A window that covers no
/// pixel has the type's lowest finite value as its maximum, and zero as its average.
struct Pool {
  PoolKind kind = PoolKind::Max;
  ElementType type = ElementType::Float32;
  Window window{};
  Index images = 0;
  Index channels = 0;
  Index input_stride = 0;  // from pixel to pixel
  Index output_stride = 0;

  void operator()(const void* in, void* out, Crew& crew) const;
};

}  // namespace redshank::compute
