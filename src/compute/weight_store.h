#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"

namespace redshank::compute {

/// Holds a session's packed weights, each under a key that names the weight and its form. A packed
/// weight is plain bytes with no pointers in them, and lasts as long as the store. Thread-safe.
class WeightStore {
 public:
  using Fill = std::function<void(std::byte*)>;
  using Entries = std::map<std::string, std::span<const std::byte>, std::less<>>;

  /// The `size` bytes under `key`, aligned to a cache line. If they are not there yet, `fill` is
  /// called to write them into zeroed memory.
  const std::byte* get(const std::string& key, std::size_t size, const Fill& fill);

 private:
  std::byte* allocate(std::size_t size);

  std::mutex mutex_;
  Entries entries_;
  std::vector<Buffer> chunks_;
  std::size_t chunk_used_ = 0;
};

}  // namespace redshank::compute
