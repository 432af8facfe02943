#pragma once

#include <vector>

#include "vision/call.h"

namespace redshank::vision {

/// Halves an image of bytes, with the same integer weights on both axes, and finishes the call. The
/// first window is centred on the first pixel, or on the first two. The weights' sum is a power of
/// two, up to 16.
///
/// This filters every pixel of every second row in 16 bits, and drops half of those. That is twice
/// as fast as resampling only the pixels that are wanted.
Tensor halve_bytes(Call& call, const Image& in, const std::vector<float>& weights,
                   const Border& border, const Tensor& out);

}  // namespace redshank::vision
