#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/crew.h"

namespace redshank {

std::uint64_t checksum(std::string_view text);

/// One checksum of all the ranges, read in parallel. It does not depend on the crew's size.
std::uint64_t checksum(std::span<const std::span<const std::byte>> ranges, Crew& crew);

}  // namespace redshank
