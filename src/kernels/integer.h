// The kernels for products of eight-bit integers. The rules in kernels.h hold here too.
#pragma once

#include "kernels/kernels.h"

namespace redshank::kernels {

#define REDSHANK_INTEGER_KERNELS(X)

struct IntegerTable {
  REDSHANK_INTEGER_KERNELS(REDSHANK_KERNEL_MEMBER)
};

}  // namespace redshank::kernels
