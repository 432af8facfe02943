// The one buffer that holds a run's intermediate values, and the planning of places in it.
#pragma once

#include <cstddef>
#include <vector>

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
  struct Live {
    Index begin;
    Index end;
    std::size_t last;
  };

  std::vector<Live> live_;  // by offset
  Index size_ = 0;
};

class Arena {
 public:
  /// At least `bytes` of memory. What it held before is lost.
  std::byte* reserve(Index bytes);

  /// Marks the end of a run. After a few that needed far less than there is, the memory is freed.
  void age();

 private:
  void free();

  Buffer buffer_;
  Charge charge_;
  std::size_t touched_ = 0;  // the most of the buffer that has been reserved
  HighWater high_water_{Buffer::kLarge, 8};
};

}  // namespace redshank::runtime
