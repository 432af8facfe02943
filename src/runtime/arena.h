// The one buffer that holds a run's intermediate values, and the planning of places in it.
#pragma once

#include <cstddef>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "base/accelerator.h"
#include "base/budget.h"
#include "base/buffer.h"
#include "base/index.h"
#include "runtime/high_water.h"

namespace redshank::runtime {

/// Gives out offsets for blocks with known lifetimes, which arrive in order of birth.
class ArenaPlanner {
 public:
  void reset();

  /// The offset of `bytes` that are in use from time `first` to time `last`, both included.
  Index place(Index bytes, std::size_t first, std::size_t last);

  [[nodiscard]] Index size() const { return size_; }

 private:
  /// Those that are in use form a ring in order of offset, through the empty block 0.
  struct Block {
    Index begin = 0;
    Index end = 0;
    std::size_t below = 0;
    std::size_t above = 0;
  };

  /// Its size, its offset, and the block below it.
  using Gap = std::tuple<Index, Index, std::size_t>;

  [[nodiscard]] Gap gap_above(std::size_t block) const;
  void link(std::size_t lower, std::size_t upper);
  void release_before(std::size_t time);

  std::vector<Block> blocks_{1};
  std::set<Gap> gaps_;
  std::vector<std::pair<std::size_t, std::size_t>> deaths_;  // a heap of last times and blocks
  Index size_ = 0;
};

class Arena {
 public:
  /// At least `bytes` of memory. What it held before is lost.
  std::byte* reserve(Index bytes);

  /// Marks the end of a run. After a few that needed far less than there is, the memory is freed.
  void age();

  void free();

 private:
  Buffer buffer_;
  Charge charge_;
  std::size_t touched_ = 0;  // the most of the buffer that has been reserved
  HighWater high_water_{Buffer::kLarge, 8};
};

/// The same in a device's memory.
class DeviceArena {
 public:
  std::byte* reserve(Accelerator& device, Index bytes, FloatStorage floats);
  void age();

 private:
  std::shared_ptr<std::byte> memory_;
  Index size_ = 0;
  HighWater high_water_{Buffer::kLarge, 8};
};

}  // namespace redshank::runtime
