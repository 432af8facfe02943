// The seeds of random operators whose nodes give none.
#pragma once

#include <cstdint>

namespace redshank::ops {

/// A new seed each time. They are unpredictable until set_default_seed() is called, and then
/// depend on its argument and on their order.
std::uint64_t next_default_seed();

void set_default_seed(std::uint64_t seed);

}  // namespace redshank::ops
