#pragma once

#include "vision/border.h"

namespace redshank::vision {

/// pyr_up for one channel of bytes. With `reflects_first`, the row and the
/// column before the first are the second ones, whatever the border.
///
/// The even and the odd columns each have one set of weights, so they are summed as whole rows in
/// 16 bits, and then interleaved.
void double_bytes(Call& call, const Image& in, const Surround& surround, bool reflects_first,
                  const Image& result);

}  // namespace redshank::vision
