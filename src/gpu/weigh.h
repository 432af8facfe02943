// Resampling one axis of an array by a table of taps. Resize and the image functions are made of
// this.
#pragma once

#include <array>
#include <span>

#include "gpu/context.h"
#include "redshank/value.h"

namespace redshank::gpu {

/// Tap t of output o is entry t * outputs + o. A negative position stands for what lies outside.
struct DeviceTaps {
  DeviceTaps(Context& context, Index taps, std::span<const std::int32_t> where,
             std::span<const float> factors);

  Index count;
  std::shared_ptr<std::byte> positions;
  std::shared_ptr<std::byte> weights;
};

/// What a real number goes through before it is stored. An integer is rounded, and saturates.
struct Storing {
  float scale = 1;
  float offset = 0;
  bool ties_up = false;
  bool wraps = false;  // saturates only to int32, and keeps the low bits
};

/// Adds the output y, and defines STORED(x).
void write_pixels(Launch& launch, const Tensor& out, const Storing& storing);

/// `outside` has a value for each of up to four channels, which are then the last axis.
void weigh_axis(Context& context, const Tensor& in, const Tensor& out, std::size_t axis,
                const DeviceTaps& taps, const Storing& storing = {},
                std::span<const float> outside = {});

}  // namespace redshank::gpu
