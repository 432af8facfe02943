// A file of packed weights, which is mapped and used in place.
#pragma once

#include <cstdint>
#include <filesystem>

#include "base/crew.h"
#include "compute/weight_store.h"

namespace redshank {

/// Writes the store's weights to `path`, atomically, unless someone else is doing so. `key` stands
/// for everything that they depend on. Throws std::system_error.
void write_weight_file(const std::filesystem::path& path, std::uint64_t key,
                       const compute::WeightStore& store, Crew& crew);

/// Preloads the store from `path`, if that is an undamaged file which was written with `key`.
bool read_weight_file(const std::filesystem::path& path, std::uint64_t key,
                      compute::WeightStore& store, Crew& crew);

}  // namespace redshank
