#include "base/buffer.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <new>

#include "base/poison.h"
#include "base/system.h"

namespace redshank {

Buffer::Buffer(std::size_t size)
    : data_(static_cast<std::byte*>(size >= kLarge
                                        ? system::allocate_pages(size)
                                        : ::operator new(size, std::align_val_t{kCacheLine}))),
      size_(size) {}

Buffer::~Buffer() {
  if (size_ >= kLarge) {
    unpoison(data_, size_);
    system::free_pages(data_, size_);
  } else {
    ::operator delete(data_, std::align_val_t{kCacheLine});
  }
}

Buffer BufferPool::take(std::size_t size) {
  // Eight sizes to each doubling, so that a decoder's growing cache fits its last buffer.
  const std::size_t step = std::max<std::size_t>(std::bit_floor(size) / 8, 1);
  const std::size_t rounded = (size + step - 1) / step * step;

  {
    const std::scoped_lock lock(mutex_);
    // The latest is the likeliest to fit, and to be in cache.
    const auto found = std::ranges::find(idle_.rbegin(), idle_.rend(), rounded,
                                         [](const Idle& i) { return i.buffer.size(); });
    if (found != idle_.rend()) {
      std::swap(*found, idle_.back());
      Buffer buffer = std::move(idle_.back().buffer);
      idle_.pop_back();
      return buffer;
    }
  }
  return Buffer(rounded);
}

void BufferPool::give_back(Buffer buffer) noexcept {
  const std::scoped_lock lock(mutex_);
  try {
    idle_.push_back({std::move(buffer), runs_});
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the buffer is freed instead
  }
}

void BufferPool::age() {
  constexpr std::uint64_t kRunsKept = 4;
  const std::scoped_lock lock(mutex_);
  ++runs_;
  std::erase_if(idle_, [&](const Idle& idle) { return runs_ - idle.since > kRunsKept; });
}

}  // namespace redshank
