#include "runtime/arena.h"

#include <algorithm>
#include <functional>

namespace redshank::runtime {

void ArenaPlanner::reset() {
  blocks_.assign(1, {});
  gaps_.clear();
  deaths_.clear();
  size_ = 0;
}

Index ArenaPlanner::place(Index bytes, std::size_t first, std::size_t last) {
  constexpr auto kLine = static_cast<Index>(kCacheLine);
  bytes = checked_add(bytes, kLine - 1) / kLine * kLine;
  release_before(first);

  // Take the tightest gap, and failing that go on top.
  std::size_t below = blocks_[0].below;
  if (const auto gap = gaps_.lower_bound({bytes, 0, 0}); gap != gaps_.end()) {
    below = std::get<2>(*gap);
    gaps_.erase(gap);
  }

  const Index offset = blocks_[below].end;
  const std::size_t block = blocks_.size();
  blocks_.push_back({offset, checked_add(offset, bytes)});
  link(block, blocks_[below].above);
  link(below, block);
  size_ = std::max(size_, offset + bytes);

  deaths_.emplace_back(last, block);
  std::ranges::push_heap(deaths_, std::greater{});
  return offset;
}

/// Above the top block, its size is not positive.
ArenaPlanner::Gap ArenaPlanner::gap_above(std::size_t block) const {
  const Block& lower = blocks_[block];
  return {blocks_[lower.above].begin - lower.end, lower.end, block};
}

void ArenaPlanner::link(std::size_t lower, std::size_t upper) {
  blocks_[lower].above = upper;
  blocks_[upper].below = lower;
  if (const Gap gap = gap_above(lower); std::get<0>(gap) > 0) gaps_.insert(gap);
}

void ArenaPlanner::release_before(std::size_t time) {
  while (!deaths_.empty() && deaths_.front().first < time) {
    const std::size_t block = deaths_.front().second;
    std::ranges::pop_heap(deaths_, std::greater{});
    deaths_.pop_back();

    gaps_.erase(gap_above(block));
    gaps_.erase(gap_above(blocks_[block].below));
    link(blocks_[block].below, blocks_[block].above);
  }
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

std::byte* DeviceArena::reserve(Accelerator& device, Index bytes, FloatStorage floats) {
  high_water_.note(static_cast<std::size_t>(bytes));
  if (!memory_ || bytes > size_) {
    memory_.reset();
    memory_ = device.allocate(bytes, floats);
    size_ = bytes;
  }
  return memory_.get();
}

void DeviceArena::age() {
  if (high_water_.has_receded()) memory_.reset();
}

}  // namespace redshank::runtime
