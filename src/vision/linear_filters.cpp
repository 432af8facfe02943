#include <algorithm>
#include <cmath>
#include <numeric>

#include "vision/offload.h"
#include "vision/separable.h"
#include "vision/stencil.h"

namespace redshank::vision {
namespace {

constexpr Index kMostWindow = 8191;

ElementType result_type(const Call& call, const Filtering& filtering, ElementType by_default) {
  const ElementType type = filtering.type.value_or(by_default);
  call.require_type(type, kPixels, "the result's type");
  return type;
}

/// The same weights around every pixel.
Taps taps_along(Index count, std::span<const float> weights) {
  Taps taps(count, std::ssize(weights));
  std::iota(taps.first.begin(), taps.first.end(), -Reach::of(taps.width()).before);
  for (Index i = 0; i < count; ++i) std::ranges::copy(weights, taps.weights(i).begin());
  return taps;
}

Tensor filter_separably(Call& call, const Image& in, SeparableWeights weights,
                        const Filtering& filtering, ElementType by_default, const Tensor& out) {
  weights.finish.scale = static_cast<float>(weights.finish.scale * filtering.scale);
  weights.finish.offset = static_cast<float>(filtering.offset);
  const Surround surround = surround_of(call, filtering.border, in);
  const Image result = call.output(out, in.with_type(result_type(call, filtering, by_default)));

  if (Offload* const device = call.device()) {
    device->resample(in,
                     {taps_along(in.width, weights.across), taps_along(in.height, weights.down)},
                     surround, weights.finish, result);
    return call.finish();
  }

  const Size size = weights.size();
  call.for_rows(in.height, in.row_elements() * (size.width + size.height), [&] {
    return [&, filter = SeparableFilter(in, weights, surround, result.type)](Index y) mutable {
      filter(y, rows_of(in), result.row(y));
    };
  });
  report_valid(filtering.border, in.size(), size);
  return call.finish();
}

/// With no sigma, OpenCV's small kernels are these 256ths, up to the middle one.
const std::array<std::array<double, 5>, 5> kSmallGaussians{
    {{256}, {64, 128}, {16, 64, 96}, {8, 28, 56, 72}, {4, 13, 30, 51, 60}}};

std::vector<double> gaussian(Index size, double sigma) {
  const Index middle = size / 2;
  const bool is_small = sigma == 0 && middle < std::ssize(kSmallGaussians);
  if (sigma == 0) sigma = 0.15 * static_cast<double>(size) + 0.35;

  std::vector<double> weights(size);
  for (Index i = 0; i <= middle; ++i) {
    const double distance = static_cast<double>(middle - i) / sigma;
    weights[i] = weights[size - 1 - i] =
        is_small ? kSmallGaussians[middle][i] : std::exp(-distance * distance / 2);
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return weights;
}

/// Rounds to 256ths as OpenCV does for bytes: each error is carried inwards, so the sum stays one.
/// The result is the least integers in those proportions.
std::vector<float> in_256ths(const std::vector<double>& weights) {
  std::vector<float> parts(weights.size());
  double error = 0;
  int left = 256;
  int divisor = left;
  for (std::size_t i = 0; i < weights.size() / 2; ++i) {
    const double wanted = weights[i] * 256 + error;
    const auto part = static_cast<int>(std::lrint(wanted));
    error = wanted - part;
    parts[i] = parts[weights.size() - 1 - i] = static_cast<float>(part);
    left -= 2 * part;
    divisor = std::gcd(divisor, part);
  }
  parts[weights.size() / 2] = static_cast<float>(left);
  for (float& part : parts) part /= static_cast<float>(divisor);
  return parts;
}

Tensor differentiate(Call& call, const Tensor& image, const SeparableWeights& weights,
                     const Filtering& filtering, const Tensor& out) {
  const Image in = call.input(image);
  const ElementType type =
      in.type == ElementType::UInt8 ? ElementType::Int16 : ElementType::Float32;
  return filter_separably(call, in, weights, filtering, type, out);
}

}  // namespace

Tensor box_filter(const Tensor& image, Size size, bool normalize, const Filtering& filtering,
                  const Tensor& out) {
  Call call("box_filter", Runs::Anywhere);
  const Image in = call.input(image);
  call.require_size(size, "the window", kMostWindow);

  const float scale = normalize ? 1 / static_cast<float>(size.width * size.height) : 1;
  return filter_separably(call, in,
                          {std::vector<float>(size.width, 1),
                           std::vector<float>(size.height, 1),
                           {.scale = scale, .ties_up = true}},
                          filtering, in.type, out);
}

Tensor gaussian_blur(const Tensor& image, Size size, std::array<double, 2> sigma,
                     const Border& border, const Tensor& out) {
  Call call("gaussian_blur", Runs::Anywhere);
  const Image in = call.input(image);
  const bool is_bytes = in.type == ElementType::UInt8;

  float scale = 1;
  const auto along = [&](Index side, double deviation) {
    call.require(deviation >= 0 && deviation <= 1000, "sigma must be from 0 to 1000, not {}.",
                 deviation);
    call.require(side != 0 || deviation > 0, "a size of 0 needs a sigma.");
    if (side == 0) side = std::lrint(deviation * (is_bytes ? 6 : 8) + 1) / 2 * 2 + 1;
    call.require(side % 2 == 1 && side <= kMostWindow,
                 "the size must be odd, and from 1 to {}, not {}.", kMostWindow, side);

    const std::vector<double> exact = gaussian(side, deviation);
    if (!is_bytes) return std::vector<float>(exact.begin(), exact.end());
    std::vector<float> parts = in_256ths(exact);
    scale /= std::accumulate(parts.begin(), parts.end(), 0.0F);
    return parts;
  };

  SeparableWeights weights{along(size.width, sigma[0]), along(size.height, sigma[1])};
  weights.finish = {.scale = scale, .ties_up = true};
  return filter_separably(call, in, weights, {.border = border}, in.type, out);
}

Tensor sep_filter_2d(const Tensor& image, std::span<const float> kernel_x,
                     std::span<const float> kernel_y, const Filtering& filtering,
                     const Tensor& out) {
  Call call("sep_filter_2d", Runs::Anywhere);
  const Image in = call.input(image);
  call.require_size({std::ssize(kernel_x), std::ssize(kernel_y)}, "the kernel", kMostWindow);
  return filter_separably(call, in,
                          {{kernel_x.begin(), kernel_x.end()}, {kernel_y.begin(), kernel_y.end()}},
                          filtering, in.type, out);
}

Tensor sobel(const Tensor& image, int dx, int dy, int size, const Filtering& filtering,
             const Tensor& out) {
  Call call("sobel", Runs::Anywhere);
  call.require(size % 2 == 1 && size <= 31, "the size must be odd, and from 1 to 31, not {}.",
               size);
  const int most = std::max(size - 1, 2);
  call.require(std::min(dx, dy) >= 0 && std::max(dx, dy) >= 1 && std::max(dx, dy) <= most,
               "the orders must be from 0 to {}, and not both 0, but are {} and {}.", most, dx, dy);
  return differentiate(call, image, derivative_weights(dx, dy, size), filtering, out);
}

Tensor scharr(const Tensor& image, int dx, int dy, const Filtering& filtering, const Tensor& out) {
  Call call("scharr", Runs::Anywhere);
  call.require(std::min(dx, dy) == 0 && std::max(dx, dy) == 1,
               "one order must be 1 and the other 0, but they are {} and {}.", dx, dy);
  return differentiate(call, image, scharr_weights(dx, dy), filtering, out);
}

Tensor filter_2d(const Tensor& image, const Tensor& kernel, const Filtering& filtering,
                 const Tensor& out) {
  Call call("filter_2d", Runs::Anywhere);
  const Image in = call.input(image);
  const Tensor matrix = call.numbers(kernel, {-1, -1}, "the kernel");
  const Size size{matrix.shape()[1], matrix.shape()[0]};
  call.require_size(size, "the kernel", kMostWindow);
  const Surround surround = surround_of(call, filtering.border, in);
  const Image result = call.output(out, in.with_type(result_type(call, filtering, in.type)));

  const Finish finish{static_cast<float>(filtering.scale), static_cast<float>(filtering.offset)};
  if (Offload* const device = call.device()) {
    std::vector<Index> taps(matrix.size());
    std::iota(taps.begin(), taps.end(), 0);
    device->stencil(in, {size, taps, Neighbourhood::Weighed{matrix.elements<float>(), finish}},
                    surround, result);
    return call.finish();
  }

  const WeighedRuns weights(matrix.elements<float>());
  const std::optional<int> shift =
      in.type == ElementType::UInt8 ? finish.shift_for(weights.range_over(kByteRange), result.type)
                                    : std::nullopt;
  const Index count = in.row_elements();

  call.for_rows(in.height, count * matrix.size(), [&] {
    return [&, stencil = Stencil(in, size, surround), runs = weights](Index y) mutable {
      stencil.move_to(y);
      runs.point([&](Index tap) { return stencil.run(tap); });
      shift ? runs.weigh_shorts(in.depth(), result.row(y), result.depth(), count, *shift)
            : runs.weigh(in.depth(), result.row(y), result.depth(), count, finish);
    };
  });
  report_valid(filtering.border, in.size(), size);
  return call.finish();
}

}  // namespace redshank::vision
