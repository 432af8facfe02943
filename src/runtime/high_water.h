#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

namespace redshank::runtime {

/// Follows how much memory runs need, to tell when the most that any has needed is a thing of the
/// past.
class HighWater {
 public:
  /// Less than `least` bytes are not worth giving back.
  constexpr HighWater(std::size_t least, int patience) : least_(least), patience_(patience) {}

  void note(std::size_t bytes) { needed_ = std::max(needed_, bytes); }

  /// Marks the end of a run. If `patience` in a row have now needed under a quarter of the mark,
  /// this returns true and starts afresh.
  bool has_receded() {
    mark_ = std::max(mark_, needed_);
    const bool is_low = std::exchange(needed_, 0) < mark_ / 4 && mark_ >= least_;
    low_runs_ = is_low ? low_runs_ + 1 : 0;
    if (low_runs_ < patience_) return false;
    mark_ = 0;
    return true;
  }

 private:
  std::size_t least_;
  int patience_;
  std::size_t mark_ = 0;
  std::size_t needed_ = 0;  // by the run in hand
  int low_runs_ = 0;
};

}  // namespace redshank::runtime
