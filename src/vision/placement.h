#pragma once

#include "vision/call.h"

namespace redshank::vision {

/// How a frame lies in a model's input: it is cropped, resized, and put somewhere.
struct Placement {
  Rect crop;
  Rect placed;   // the whole of the crop, which may stick out
  Rect visible;  // the part of that within the input
};

Placement place(const Call& call, Size frame, Size input, const Framing& framing);

}  // namespace redshank::vision
