#pragma once

#include <cstddef>

namespace redshank {

/// The most axes that a tensor of a model may have, which is NumPy's limit too. Every node holds
/// and walks its shapes, so without one a small file could take any amount of time and memory.
inline constexpr std::size_t kHighestRank = 64;

}  // namespace redshank
