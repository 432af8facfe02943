#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/abandonable_mutex.h"
#include "base/budget.h"
#include "base/buffer.h"
#include "base/leaf_mutex.h"

namespace redshank::compute {

/// Holds a session's packed weights, each under a key that names the weight and its form. A packed
/// weight is plain bytes with no pointers in them, and lasts as long as the store. Thread-safe.
class WeightStore {
 public:
  using Fill = std::function<void(std::byte*)>;

  struct Entry {
    std::string key;
    std::span<const std::byte> bytes;
  };

  /// `expected_size` is a guess at the size of all the weights. A good one saves page faults.
  explicit WeightStore(std::size_t expected_size = 0) : expected_size_(expected_size) {}

  /// The `size` bytes under `key`, aligned to a cache line. If they are not there yet, `fill` is
  /// called to write them into zeroed memory. Fills run concurrently, and may get other keys.
  const std::byte* get(const std::string& key, std::size_t size, const Fill& fill);

  /// Takes in weights that were packed earlier, before any call of get(). They must be aligned to a
  /// cache line, in memory that `owner` keeps.
  void preload(std::span<const Entry> entries, std::shared_ptr<const void> owner);

  /// Every weight that is ready, in order of key.
  [[nodiscard]] std::vector<Entry> entries() const;

  /// The number of weights that get() has had to fill.
  [[nodiscard]] std::size_t fill_count() const;

 private:
  struct Slot {
    AbandonableMutex filling;
    const std::byte* data = nullptr;  // set under both mutexes, so either serves to read it
    Charge charge;
  };

  struct Chunk {
    Buffer buffer;
    std::size_t used = 0;
  };

  Slot& slot_for(const std::string& key, std::size_t size);
  std::byte* allocate(std::size_t size);

  std::size_t expected_size_;

  mutable LeafMutex mutex_;
  std::map<std::pair<std::string, std::size_t>, Slot> slots_;
  std::vector<Chunk> chunks_;
  std::shared_ptr<const void> preloaded_;
  std::size_t fill_count_ = 0;
};

}  // namespace redshank::compute
