#pragma once

#include <limits>
#include <vector>

#include "vision/image.h"

namespace redshank::vision {

/// Keeps the rows that one thread has made most recently, so that a window which slides down an
/// image makes each once. Any `count` neighbouring rows are there together.
class RowRing {
 public:
  RowRing(Index count, Index row_bytes)
      : stride_(round_up(row_bytes, kCacheLine)),
        rows_(checked_multiply(count, stride_)),
        held_(count, kNone) {}

  /// Calls make(memory) if row y is not there.
  template <typename Make>
  std::byte* at(Index y, const Make& make) {
    const Index count = std::ssize(held_);
    const Index slot = (y % count + count) % count;
    std::byte* const row = rows_.data() + slot * stride_;
    if (held_[slot] != y) {
      make(row);
      held_[slot] = y;
    }
    return row;
  }

 private:
  static constexpr Index kNone = std::numeric_limits<Index>::min();

  Index stride_;
  Scratch rows_;
  std::vector<Index> held_;
};

}  // namespace redshank::vision
