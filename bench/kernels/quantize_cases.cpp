#include "cases.h"
#include "kernels/quantize.h"

namespace redshank::kernels {

void add_quantize_kernels(const Table& table) {
  [[maybe_unused]] const QuantizeTable& family = *table.quantize;
  REDSHANK_QUANTIZE_KERNELS(REDSHANK_ADD_CASES)
}

}  // namespace redshank::kernels
