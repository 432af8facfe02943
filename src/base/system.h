// What Redshank asks of the operating system about memory and processors.
#pragma once

#include <cstddef>
#include <cstdint>

namespace redshank::system {

/// Zeroed pages, huge where possible. Throws std::bad_alloc.
void* allocate_pages(std::size_t size);
void free_pages(void* pages, std::size_t size) noexcept;

/// The bytes of memory that the machine has, counting swap.
std::uint64_t memory_and_swap();

/// Gives the heap's free pages back to the system. Left alone, it keeps all that lie below one in
/// use.
void trim_heap() noexcept;

/// The number of processors that this thread and its helpers can keep busy, given its affinity mask
/// and its container's quota as they are now. Hardware threads of one core count once.
int available_cores();

/// Keeps the signals that are sent to the process away from the calling thread.
void leave_signals_to_other_threads();

/// The bytes of level-two cache that a core has, or its share of one that several use. Where cores
/// differ it is a large one's, whichever thread asks, since algorithms are chosen by it.
std::size_t level2_cache_size();

/// What that gives if the system will not say.
inline constexpr std::size_t kCommonLevel2Size = std::size_t{512} * 1024;

/// Has `handler` called in the child after every fork.
void after_fork(void (*handler)());

/// Has `before` called before every fork, and `after` in both processes after it.
void around_fork(void (*before)(), void (*after)());

}  // namespace redshank::system
