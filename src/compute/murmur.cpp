#include "compute/murmur.h"

#include <algorithm>
#include <bit>

namespace redshank::compute {

std::uint32_t murmur_hash(std::span<const std::byte> bytes, std::uint32_t seed) {
  std::uint32_t hash = seed;
  for (std::size_t first = 0; first < bytes.size(); first += 4) {
    const std::size_t count = std::min<std::size_t>(4, bytes.size() - first);
    std::uint32_t word = 0;
    for (std::size_t i = 0; i < count; ++i)
      word |= std::to_integer<std::uint32_t>(bytes[first + i]) << (8 * i);

    hash ^= std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U;
    if (count == 4) hash = std::rotl(hash, 13) * 5 + 0xe6546b64U;
  }

  hash ^= static_cast<std::uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16U)) * 0x85ebca6bU;
  hash = (hash ^ (hash >> 13U)) * 0xc2b2ae35U;
  return hash ^ (hash >> 16U);
}

}  // namespace redshank::compute
