#include "kernels/integer.h"
#include "kernels/isa.h"

namespace redshank::kernels::REDSHANK_ISA {

REDSHANK_INTEGER_KERNELS(REDSHANK_DECLARE_KERNEL)

const IntegerTable kIntegerTable{REDSHANK_INTEGER_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
