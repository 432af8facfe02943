// The machine's processors, cores and caches. /sys is looked for in `root`.
#pragma once

#include <sched.h>

#include <cstddef>
#include <filesystem>
#include <optional>

#include "base/processors.h"

namespace redshank::system {

/// The calling thread's processors, or none if `query` fails.
Affinity::Mask read_mask(int (*query)(pid_t, std::size_t, cpu_set_t*) = sched_getaffinity);

/// Hardware threads of one core count once.
int count_cores(const Affinity::Mask& mask, const std::filesystem::path& root = "/");

/// The bytes of level-two cache for each core that uses it.
///
/// Unlike cores are numbered from the largest or from the smallest, so this is the greater of the
/// first processor's and the last's. Reading all of a server's would take thousands of files.
std::optional<std::size_t> level2_share(const std::filesystem::path& root = "/");

}  // namespace redshank::system
