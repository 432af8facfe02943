// Windows that slide over channels-last images: what convolution and pooling share, and the
// functions that take each channel by itself.
#pragma once

#include "compute/pool.h"
#include "compute/window.h"
#include "gpu/context.h"
#include "kernels/kernels.h"

namespace redshank::gpu {

/// Passes the geometry of axes that are innermost first.
void add_window(Launch& launch, std::span<const compute::WindowAxis> axes);

/// A window over images whose pixels are evenly spaced.
struct Sliding {
  compute::Window window;
  Index images;
  Index channels;
  const void* input;
  Index input_stride;  // from pixel to pixel
  void* output;
  Index output_stride;
};

/// `weights` are dense, as (taps, channels).
void convolve_depthwise(Context& context, const Sliding& sliding, const void* weights,
                        const kernels::Epilogue& epilogue);

void pool(Context& context, const Sliding& sliding, compute::PoolKind kind, float power);

/// The output is MaxPool's indices, as compute::Pool gives them.
void find_maxima(Context& context, const Sliding& sliding, bool column_major);

}  // namespace redshank::gpu
