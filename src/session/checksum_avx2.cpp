// On x86-64 this file is compiled for AVX2, so it must use no inline function that others share.
#include "session/checksum_avx2.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace redshank {

std::uint64_t xxh3_avx2(const void* data, std::size_t size) { return XXH3_64bits(data, size); }

}  // namespace redshank
