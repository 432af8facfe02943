// What Redshank asks of the operating system about memory and processors.
#pragma once

#include <cstddef>

namespace redshank::system {

/// Zeroed pages, huge where possible. Throws std::bad_alloc.
void* allocate_pages(std::size_t size);
void free_pages(void* pages, std::size_t size) noexcept;

/// Gives the heap's free pages back to the system. Left alone, it keeps all that lie below one in
/// use.
void trim_heap() noexcept;

/// The number of processors that this thread and its helpers can keep busy, given its affinity mask
/// and its container's quota as they are now. Hardware threads of one core count once.
int available_cores();

/// Keeps the signals that are sent to the process away from the calling thread.
void leave_signals_to_other_threads();

/// The bytes of level-two cache that a core has.
std::size_t level2_cache_size();

/// Has `handler` called in the child after every fork.
void after_fork(void (*handler)());

/// Has `before` called before every fork, and `after` in both processes after it.
void around_fork(void (*before)(), void (*after)());

}  // namespace redshank::system
