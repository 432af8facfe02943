// The machine's cores and caches. Windows numbers processors in groups of up to 64.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "base/windows/win32.h"

namespace redshank::system {

/// The hardware threads of each core.
std::vector<GROUP_AFFINITY> list_cores();

/// The most bytes of level-two cache that any core has, a shared one being divided among its cores.
std::optional<std::size_t> level2_share();

}  // namespace redshank::system
