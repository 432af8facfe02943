#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "vision/image.h"

namespace redshank::vision {

struct SumRange {
  Index least = 0;
  Index greatest = 0;
};

inline constexpr SumRange kByteRange{0, 255};

/// What a sum goes through before it is stored.
struct Finish {
  float scale = 1;
  float offset = 0;
  bool ties_up = false;

  /// The shift with which sums in 16 bits give what those in float32 do, if there is one.
  [[nodiscard]] std::optional<int> shift_for(std::optional<SumRange> sums, ElementType out) const;
};

/// The runs of a stencil and their weights, without those that are zero.
class WeighedRuns {
 public:
  explicit WeighedRuns(std::span<const float> weights);

  /// The range of the sums, if the weights are integers and 16 bits can tell the sums apart.
  [[nodiscard]] std::optional<SumRange> range_over(std::optional<SumRange> elements) const;

  /// Points each run at run(tap), where `tap` is its place among all the weights.
  template <typename Run>
  void point(const Run& run) {
    for (std::size_t i = 0; i < taps_.size(); ++i) runs_[i] = run(taps_[i]);
  }

  void weigh(Depth in, void* out, Depth out_depth, Index count, const Finish& finish = {}) const;
  void weigh_shorts(Depth in, void* out, Depth out_depth, Index count, int shift = 0) const;

 private:
  std::vector<Index> taps_;
  std::vector<float> weights_;
  std::vector<std::int16_t> shorts_;  // of the weights that are such
  std::vector<const void*> runs_;
};

}  // namespace redshank::vision
