#include "compute/weight_store.h"

#include <algorithm>
#include <mutex>

#include "base/poison.h"

namespace redshank::compute {

const std::byte* WeightStore::get(const std::string& key, std::size_t size, const Fill& fill) {
  Slot& slot = slot_for(key, size);
  const std::scoped_lock filling(slot.filling);
  if (slot.data != nullptr) return slot.data;

  Charge charge(size);
  std::byte* const data = allocate(size);
  fill(data);

  const std::scoped_lock lock(mutex_);
  slot.data = data;
  slot.charge = std::move(charge);
  ++fill_count_;
  return data;
}

void WeightStore::preload(std::span<const Entry> entries, std::shared_ptr<const void> owner) {
  const std::scoped_lock lock(mutex_);
  preloaded_ = std::move(owner);
  for (const auto& [key, bytes] : entries) {
    Slot& slot = slots_[{key, bytes.size()}];
    slot.charge = Charge(bytes.size());
    slot.data = bytes.data();
  }
}

std::vector<WeightStore::Entry> WeightStore::entries() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Entry> ready;
  for (const auto& [name, slot] : slots_) {
    if (slot.data != nullptr) ready.push_back({name.first, {slot.data, name.second}});
  }
  return ready;
}

std::size_t WeightStore::fill_count() const {
  const std::scoped_lock lock(mutex_);
  return fill_count_;
}

WeightStore::Slot& WeightStore::slot_for(const std::string& key, std::size_t size) {
  const std::scoped_lock lock(mutex_);
  return slots_[{key, size}];
}

// Weights lie end to end in a few chunks of fresh pages, which are zeroed already. Only the pages
// that are written become resident, so a chunk wastes at most the rest of one. A chunk has huge
// pages if it is as large as one, and none is that large unless the model is.
std::byte* WeightStore::allocate(std::size_t size) {
  const std::size_t padding = -size % kCacheLine + kRedZone;
  const std::size_t rounded = std::max(size + padding, size);  // unless that wraps
  const std::scoped_lock lock(mutex_);

  auto chunk = std::ranges::find_if(chunks_, [&](const Chunk& candidate) {
    return candidate.buffer.size() - candidate.used >= rounded;
  });
  if (chunk == chunks_.end()) {
    std::size_t reserved = 0;
    for (const Chunk& full : chunks_) reserved += full.buffer.size();

    // Packing pads a weight to whole panels, so the first chunk has a little to spare.
    const std::size_t wanted =
        chunks_.empty() ? expected_size_ + expected_size_ / 16 : reserved / 2;
    chunk = chunks_.insert(chunks_.end(), {Buffer(std::max({rounded, wanted, Buffer::kLarge}))});
  }
  std::byte* const data = chunk->buffer.data() + std::exchange(chunk->used, chunk->used + rounded);
  poison(data + size, padding);
  return data;
}

}  // namespace redshank::compute
