#include "vision/separable.h"

#include <numeric>

namespace redshank::vision {
namespace {

/// A difference of some order, smoothed with binomial weights to a size.
std::vector<float> derivative(int order, int size) {
  std::vector<double> weights(size);
  weights[0] = 1;
  for (int step = 0; step < size - 1; ++step) {
    const double sign = step < order ? -1 : 1;
    for (int i = step + 1; i >= 0; --i)
      weights[i] = sign * weights[i] + (i > 0 ? weights[i - 1] : 0);
  }
  return {weights.begin(), weights.end()};
}

}  // namespace

SeparableWeights derivative_weights(int dx, int dy, int size) {
  // A size of one means no smoothing.
  const auto along = [&](int order) {
    return derivative(order, size == 1 && order > 0 ? 3 : size);
  };
  return {along(dx), along(dy)};
}

SeparableWeights scharr_weights(int dx, int dy) {
  const auto along = [](int order) {
    return order == 0 ? std::vector<float>{3, 10, 3} : derivative(order, 3);
  };
  return {along(dx), along(dy)};
}

void require_aperture(const Call& call, int aperture) {
  call.require(aperture == 3 || aperture == 5 || aperture == 7,
               "the aperture must be 3, 5 or 7, not {}.", aperture);
}

SeparableFilter::SeparableFilter(const ImageShape& in, const SeparableWeights& weights,
                                 const Surround& surround, ElementType out)
    : in_(in),
      out_(out),
      finish_(weights.finish),
      above_(Reach::of(weights.size().height).before),
      down_(weights.down),
      across_(weights.across),
      plan_(choose_plan()),
      rows_(in, surround),
      margins_(middle(), Reach::of(weights.size().width), surround.outside,
               margin_value(weights, surround)),
      row_(margins_.row_bytes()) {
  const Index before = Reach::of(weights.size().width).before;
  across_.point([&](Index tap) { return row_.data() + margins_.offset(tap - before); });
}

SeparableFilter::Plan SeparableFilter::choose_plan() const {
  if (in_.type != ElementType::UInt8) return {};
  const std::optional<SumRange> down = down_.range_over(kByteRange);
  const std::optional<int> shift = finish_.shift_for(across_.range_over(down), out_);
  return {shift || (down && down->least == 0), shift};
}

ImageShape SeparableFilter::middle() const {
  return in_.with_type(plan_.shift ? ElementType::UInt16 : ElementType::Float32);
}

PixelValue SeparableFilter::margin_value(const SeparableWeights& weights,
                                         const Surround& surround) const {
  const double gain = std::accumulate(weights.down.begin(), weights.down.end(), 0.0);
  Scalar value = surround.value;
  for (double& channel : value.values) {
    channel *= gain;
    if (plan_.shift && channel < 0) channel += 0x10000;
  }
  return to_pixel(value, middle().type);
}

void SeparableFilter::weigh_rows(void* out) {
  const Index count = in_.row_elements();
  const Depth depth = middle().depth();
  std::byte* const row = row_.data() + margins_.offset();
  plan_.is_short_down ? down_.weigh_shorts(in_.depth(), row, depth, count)
                      : down_.weigh(in_.depth(), row, depth, count);
  margins_.fill(row_.data());
  plan_.shift ? across_.weigh_shorts(depth, out, depth_of(out_), count, *plan_.shift)
              : across_.weigh(depth, out, depth_of(out_), count, finish_);
}

}  // namespace redshank::vision
