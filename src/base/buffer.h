#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/leaf_mutex.h"

namespace redshank {

inline constexpr std::size_t kCacheLine = 64;

/// Uninitialised memory, aligned to a cache line. A large buffer has pages of its own, huge ones
/// where the system offers them, and they go back to the system as soon as it is destroyed.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size);
  Buffer(Buffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Buffer();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  template <typename T>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data_);
  }

  /// From this size on, a buffer has pages of its own.
  static constexpr std::size_t kLarge = std::size_t{128} * 1024;

 private:
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
};

/// Keeps large buffers for a few runs after they are given back. Fresh pages cost more than most
/// operators do, and a model's outputs have nearly the same sizes from run to run. Thread-safe.
class BufferPool {
 public:
  /// A buffer of at least `size` bytes.
  Buffer take(std::size_t size);
  void give_back(Buffer buffer) noexcept;

  /// Marks the end of a run, and frees the buffers that recent runs have not wanted.
  void age();

 private:
  struct Idle {
    Buffer buffer;
    std::uint64_t since;
  };

  LeafMutex mutex_;
  std::vector<Idle> idle_;
  std::uint64_t runs_ = 0;
};

}  // namespace redshank
