#include "kernels/isa.h"

namespace redshank::kernels::REDSHANK_ISA {

const Table kTable{.name = REDSHANK_ISA_NAME,
                   .lanes = kLanes,
                   .panel_width = kPanelWidth,
                   .tile_rows = kTileRows,
                   .decoder = &kDecoderTable,
                   .image = &kImageTable,
                   .integer = &kIntegerTable,
                   .low_bit = &kLowBitTable,
                   .quantize = &kQuantizeTable,
                   .rounded = nullptr,
                   REDSHANK_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
