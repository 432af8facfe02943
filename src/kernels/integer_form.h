// The form in which this instruction set packs eight-bit weights. Each form defines:
//
//   plan_panel, pack_panel  The kernels that write it.
//   step_count              How many steps a panel has.
//   add_products            Adds a panel's products with some rows to a tile, and steps a fetcher
//                           fetch_count() times.
//   kWeightBias             What those products have added to every weight.
#pragma once

#include "kernels/dot.h"

#if defined(__AVX2__) && !defined(REDSHANK_VNNI)
#include "kernels/integer_sorter.h"
#else
#include "kernels/integer_ordered.h"
#endif
