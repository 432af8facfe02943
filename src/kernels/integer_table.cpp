#include "kernels/integer_vec.h"

namespace redshank::kernels::REDSHANK_ISA {

const IntegerTable kIntegerTable{.panel_width = kPanelWidth,
                                 .tile_rows = kIntegerTileRows,
                                 .prefers_winograd = kPrefersWinograd,
                                 REDSHANK_INTEGER_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
