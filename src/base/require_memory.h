#pragma once

#include "base/index.h"

namespace redshank {

/// Throws std::bad_alloc unless the session's budget, and the machine, have room for `count` things
/// of `size` bytes.
///
/// It comes before filling a container whose length a model dictates. The heap knows no budget, and
/// may grant more than there is, so that the process is killed as it writes.
void require_memory(Index count, Index size);

}  // namespace redshank
