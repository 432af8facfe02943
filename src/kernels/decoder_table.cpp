#include "kernels/decoder.h"
#include "kernels/isa.h"

namespace redshank::kernels::REDSHANK_ISA {

REDSHANK_DECODER_KERNELS(REDSHANK_DECLARE_KERNEL)

const DecoderTable kDecoderTable{REDSHANK_DECODER_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
