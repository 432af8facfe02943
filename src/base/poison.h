// Shows AddressSanitizer the bounds of what Redshank carves out of larger allocations. In any other
// build, all of this does nothing.
#pragma once

#include <cstddef>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif
#endif

namespace redshank {

#ifdef ASAN_POISON_MEMORY_REGION

/// The bytes to leave between two neighbours, so that one that overruns touches poison.
inline constexpr std::size_t kRedZone = 64;

inline void poison(const void* first, std::size_t size) { ASAN_POISON_MEMORY_REGION(first, size); }
inline void unpoison(const void* first, std::size_t size) {
  ASAN_UNPOISON_MEMORY_REGION(first, size);
}

#else

inline constexpr std::size_t kRedZone = 0;

inline void poison(const void* /*first*/, std::size_t /*size*/) {}
inline void unpoison(const void* /*first*/, std::size_t /*size*/) {}

#endif

}  // namespace redshank
