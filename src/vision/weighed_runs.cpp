#include "vision/weighed_runs.h"

#include <cmath>
#include <limits>

namespace redshank::vision {
namespace {

constexpr Index kGreatestShort = std::numeric_limits<std::int16_t>::max();
constexpr Index kGreatestWord = std::numeric_limits<std::uint16_t>::max();

}  // namespace

std::optional<int> Finish::shift_for(std::optional<SumRange> sums, ElementType out) const {
  int exponent = 0;
  if (!sums || offset != 0 || std::frexp(scale, &exponent) != 0.5F) return std::nullopt;

  const int shift = 1 - exponent;
  bool serves = false;
  if (out == ElementType::Int16) {
    serves = shift == 0 && sums->least >= -kGreatestShort && sums->greatest <= kGreatestShort;
  } else if (out == ElementType::UInt8 && ties_up && shift >= 0 && shift <= 8) {
    serves = sums->least >= 0 && sums->greatest <= kByteRange.greatest << shift;
  } else if (out == ElementType::UInt16) {
    serves = shift == 0 && sums->least >= 0 && sums->greatest <= kGreatestWord;
  }
  return serves ? std::optional(shift) : std::nullopt;
}

WeighedRuns::WeighedRuns(std::span<const float> weights) {
  for (Index tap = 0; tap < std::ssize(weights); ++tap) {
    const float weight = weights[tap];
    if (weight == 0) continue;
    taps_.push_back(tap);
    weights_.push_back(weight);
    if (std::abs(weight) <= kGreatestShort && weight == std::trunc(weight))
      shorts_.push_back(static_cast<std::int16_t>(weight));
  }
  runs_.resize(taps_.size());
}

std::optional<SumRange> WeighedRuns::range_over(std::optional<SumRange> elements) const {
  if (!elements || shorts_.size() != weights_.size()) return std::nullopt;
  SumRange sums;
  for (const Index weight : shorts_) {
    sums.least += weight * (weight > 0 ? elements->least : elements->greatest);
    sums.greatest += weight * (weight > 0 ? elements->greatest : elements->least);
    if (sums.greatest - sums.least > kGreatestWord) return std::nullopt;
  }
  return sums;
}

void WeighedRuns::weigh(Depth in, void* out, Depth out_depth, Index count,
                        const Finish& finish) const {
  image_kernels().weigh_runs({runs_.data(), weights_.data(), std::ssize(runs_), in, out, out_depth,
                              count, finish.scale, finish.offset, finish.ties_up});
}

void WeighedRuns::weigh_shorts(Depth in, void* out, Depth out_depth, Index count, int shift) const {
  image_kernels().weigh_shorts(
      {runs_.data(), shorts_.data(), std::ssize(runs_), in, out, out_depth, count, shift});
}

}  // namespace redshank::vision
