#pragma once

#include "compute/sampling.h"
#include "ops/operator.h"

namespace redshank::ops {

/// What a Resize does to inputs of given shapes, however that is computed.
struct ResizeGeometry {
  compute::Sampling sampling;
  SmallVector<compute::ResizeAxis> axes;
  WidestElement outside;
};

/// `resize` is the operator of a Resize or an Upsample.
ResizeGeometry resize_geometry(const Operator& resize, const Binding& binding);

}  // namespace redshank::ops
