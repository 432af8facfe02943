#include "kernels/image_vec.h"

namespace redshank::kernels::REDSHANK_ISA {

const ImageTable kImageTable{REDSHANK_IMAGE_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
