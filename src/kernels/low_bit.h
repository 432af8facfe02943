// The kernels for weights that are quantised in blocks. The rules in kernels.h hold here too.
#pragma once

#include "kernels/kernels.h"

namespace redshank::kernels {

#define REDSHANK_LOW_BIT_KERNELS(X)

struct LowBitTable {
  REDSHANK_LOW_BIT_KERNELS(REDSHANK_KERNEL_MEMBER)
};

}  // namespace redshank::kernels
