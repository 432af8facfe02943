#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace redshank::compute {

/// Appleby's MurmurHash3, in its 32-bit form.
std::uint32_t murmur_hash(std::span<const std::byte> bytes, std::uint32_t seed);

}  // namespace redshank::compute
