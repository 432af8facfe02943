// The kernels for eight-bit codes, element by element. The rules in kernels.h hold here too.
#pragma once

#include "kernels/kernels.h"

namespace redshank::kernels {

#define REDSHANK_QUANTIZE_KERNELS(X)

struct QuantizeTable {
  REDSHANK_QUANTIZE_KERNELS(REDSHANK_KERNEL_MEMBER)
};

}  // namespace redshank::kernels
