#include "kernels/isa.h"

namespace redshank::kernels::REDSHANK_ISA {

#define REDSHANK_ENTRY(kernel, Arguments) .kernel = (kernel),

const Table kTable{.name = REDSHANK_ISA_NAME,
                   .lanes = kLanes,
                   .panel_width = kPanelWidth,
                   .tile_rows = kTileRows,
                   REDSHANK_KERNELS(REDSHANK_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
