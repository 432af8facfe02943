#include "runtime/arena.h"

#include <algorithm>
#include <limits>

namespace redshank::runtime {

void ArenaPlanner::reset() {
  live_.clear();
  size_ = 0;
}

Index ArenaPlanner::place(Index bytes, std::size_t first, std::size_t last) {
  constexpr auto kLine = static_cast<Index>(kCacheLine);
  bytes = checked_add(bytes, kLine - 1) / kLine * kLine;
  std::erase_if(live_, [&](const Live& block) { return block.last < first; });

  // Take the tightest gap, and failing that go on top.
  auto best = live_.end();
  Index best_gap = std::numeric_limits<Index>::max();
  Index end = 0;
  for (auto block = live_.begin(); block != live_.end(); end = block->end, ++block) {
    const Index gap = block->begin - end;
    if (gap >= bytes && gap < best_gap) {
      best = block;
      best_gap = gap;
    }
  }

  const Index offset = best == live_.begin() ? 0 : std::prev(best)->end;
  size_ = std::max(size_, checked_add(offset, bytes));
  live_.insert(best, {offset, offset + bytes, last});
  return offset;
}

std::byte* Arena::reserve(Index bytes) {
  const auto size = static_cast<std::size_t>(bytes);
  high_water_.note(size);
  if (size <= touched_) return buffer_.data();

  // Should either step fail, the arena is left empty.
  Buffer buffer = size <= buffer_.size() ? std::move(buffer_) : Buffer();
  free();
  Charge charge(size);
  // Room for a decoder to grow; untouched pages cost nothing.
  buffer_ = buffer.size() > 0 ? std::move(buffer) : Buffer(size + size / 4);
  charge_ = std::move(charge);
  touched_ = size;
  return buffer_.data();
}

void Arena::free() {
  buffer_ = {};
  charge_ = {};
  touched_ = 0;
}

void Arena::age() {
  if (high_water_.has_receded()) free();
}

}  // namespace redshank::runtime
