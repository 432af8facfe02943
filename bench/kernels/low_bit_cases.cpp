#include "cases.h"
#include "kernels/low_bit.h"

namespace redshank::kernels {

void add_low_bit_kernels(const Table& table) {
  [[maybe_unused]] const LowBitTable& family = *table.low_bit;
  REDSHANK_LOW_BIT_KERNELS(REDSHANK_ADD_CASES)
}

}  // namespace redshank::kernels
