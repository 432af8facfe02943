#include "cases.h"
#include "kernels/decoder.h"

namespace redshank::kernels {

void add_decoder_kernels(const Table& table) {
  [[maybe_unused]] const DecoderTable& family = *table.decoder;
  REDSHANK_DECODER_KERNELS(REDSHANK_ADD_CASES)
}

}  // namespace redshank::kernels
