#include "kernels/isa.h"
#include "kernels/low_bit.h"

namespace redshank::kernels::REDSHANK_ISA {

REDSHANK_LOW_BIT_KERNELS(REDSHANK_DECLARE_KERNEL)

const LowBitTable kLowBitTable{REDSHANK_LOW_BIT_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
