// The kernels for attention over a cache of keys and values. The rules in kernels.h hold here too.
#pragma once

#include "kernels/kernels.h"

namespace redshank::kernels {

#define REDSHANK_DECODER_KERNELS(X)

struct DecoderTable {
  REDSHANK_DECODER_KERNELS(REDSHANK_KERNEL_MEMBER)
};

}  // namespace redshank::kernels
