#include "kernels/isa.h"
#include "kernels/quantize.h"

namespace redshank::kernels::REDSHANK_ISA {

REDSHANK_QUANTIZE_KERNELS(REDSHANK_DECLARE_KERNEL)

const QuantizeTable kQuantizeTable{REDSHANK_QUANTIZE_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
