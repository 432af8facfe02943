#pragma once

#include <cstddef>
#include <cstdint>

namespace redshank {

/// XXH3_64bits, at twice the speed. The processor must have AVX2.
std::uint64_t xxh3_avx2(const void* data, std::size_t size);

}  // namespace redshank
