#include "cases.h"
#include "kernels/integer.h"

namespace redshank::kernels {

void add_integer_kernels(const Table& table) {
  [[maybe_unused]] const IntegerTable& family = *table.integer;
  REDSHANK_INTEGER_KERNELS(REDSHANK_ADD_CASES)
}

}  // namespace redshank::kernels
