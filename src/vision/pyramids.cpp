#include <algorithm>
#include <cmath>
#include <utility>

#include "vision/double.h"
#include "vision/halve.h"
#include "vision/resampler.h"

namespace redshank::vision {
namespace {

constexpr int kMostLevels = 256;

Taps halving_taps(Index size) {
  constexpr std::array kWeights{1 / 16.0F, 4 / 16.0F, 6 / 16.0F, 4 / 16.0F, 1 / 16.0F};
  Taps taps(ceil_div(size, 2), kWeights.size());
  for (Index i = 0; i < taps.count(); ++i) {
    taps.first[i] = 2 * i - 2;
    std::ranges::copy(kWeights, taps.weights(i).begin());
  }
  return taps;
}

/// The same weights over an image that has zeros between its pixels.
Taps doubling_taps(Index size, bool reflects_first) {
  constexpr std::array kEven{1 / 8.0F, 6 / 8.0F, 1 / 8.0F};
  constexpr std::array kOdd{0.0F, 0.5F, 0.5F};
  Taps taps(size, kEven.size());
  for (Index i = 0; i < size; ++i) {
    taps.first[i] = i / 2 - 1;
    std::ranges::copy(i % 2 == 0 ? kEven : kOdd, taps.weights(i).begin());
  }
  if (reflects_first) taps.weights(0)[2] += std::exchange(taps.weights(0)[0], 0);
  return taps;
}

Size size_of_image(const Tensor& image) { return {image.shape()[1], image.shape()[0]}; }

void require_levels(const Call& call, int levels) {
  call.require(levels >= 1 && levels <= kMostLevels, "there must be 1 to {} levels, not {}.",
               kMostLevels, levels);
}

/// A pyramid's levels have different valid regions, so it reports none.
void require_no_report(const Call& call, const Border& border) {
  call.require(border.valid == nullptr,
               "its levels have no one valid region. Use pyr_down for each one's.");
}

}  // namespace

Tensor pyr_down(const Tensor& image, const Border& border, const Tensor& out) {
  Call call("pyr_down", Runs::Anywhere);
  const Image in = call.input(image);
  if (in.type == ElementType::UInt8 && call.device() == nullptr)
    return halve_bytes(call, in, {1, 4, 6, 4, 1}, border, out);
  return resample(call, in, {halving_taps(in.width), halving_taps(in.height)}, border, out);
}

Tensor pyr_up(const Tensor& image, std::optional<Size> size, const std::optional<Border>& border,
              const Tensor& out) {
  Call call("pyr_up", Runs::Anywhere);
  const Image in = call.input(image);
  const Size target = size.value_or(Size{2 * in.width, 2 * in.height});
  call.require_size(target, "the result");
  call.require(Size{ceil_div(target.width, 2), ceil_div(target.height, 2)} == in.size(),
               "each side must be twice the image's {}x{}, or one less, but the size is {}x{}.",
               in.width, in.height, target.width, target.height);

  ResizeTaps taps{doubling_taps(target.width, !border), doubling_taps(target.height, !border)};
  const Border outside = border.value_or(Border{BorderMode::Replicate});
  if (in.type != ElementType::UInt8 || in.channels != 1 || call.device() != nullptr)
    return resample(call, in, std::move(taps), outside, out);

  double_bytes(call, in, surround_of(call, outside, in), !border,
               call.output(out, in.with_size(target)));
  report_valid(outside, taps.inside(in.size()));
  return call.finish();
}

std::vector<Tensor> gaussian_pyramid(const Tensor& image, int levels, double scale,
                                     const Border& border) {
  const Call call("gaussian_pyramid");
  const Size base = call.shape_of(image).size();
  require_levels(call, levels);
  require_no_report(call, border);
  call.require(scale >= 0.5 && scale < 1, "the scale must be from 0.5 up to 1, not {}.", scale);

  std::vector<Tensor> pyramid{convert_to(image, image.type())};
  for (int level = 1; level < levels; ++level) {
    // The margin keeps a whole number, such as the ORB scale's half, from being rounded up.
    const auto side = [&](Index full) {
      const double exact = static_cast<double>(full) * std::pow(scale, level);
      return std::max<Index>(std::lround(std::ceil(exact - 1e-6)), 1);
    };
    pyramid.push_back(scale == 0.5 ? pyr_down(pyramid.back(), border)
                                   : resize(gaussian_blur(pyramid.back(), {5, 5}, {}, border),
                                            {side(base.width), side(base.height)}));
  }
  return pyramid;
}

std::vector<Tensor> laplacian_pyramid(const Tensor& image, int levels, const Border& border) {
  const Call call("laplacian_pyramid");
  const ElementType type =
      call.shape_of(image, "the image", {ElementType::UInt8, ElementType::Float32}).type;
  require_levels(call, levels);
  require_no_report(call, border);

  const Arithmetic differences{type == ElementType::UInt8 ? ElementType::Int16 : type};
  std::vector<Tensor> pyramid = gaussian_pyramid(image, levels, 0.5, border);
  for (int level = 0; level + 1 < levels; ++level) {
    const Tensor blurred = pyr_up(pyramid[level + 1], size_of_image(pyramid[level]));
    pyramid[level] = subtract(pyramid[level], blurred, differences);
  }
  return pyramid;
}

Tensor laplacian_reconstruct(std::span<const Tensor> pyramid, const Tensor& out) {
  const Call call("laplacian_reconstruct");
  call.require(!pyramid.empty(), "the pyramid has no levels.");
  ImageShape above = call.shape_of(pyramid[0], "level 0");
  for (std::size_t level = 1; level < pyramid.size(); ++level) {
    const ImageShape shape = call.shape_of(pyramid[level], text("level {}", level));
    call.require_alike(shape,
                       above.with_size({ceil_div(above.width, 2), ceil_div(above.height, 2)}),
                       text("level {} and half of the one before", level));
    above = shape;
  }

  Tensor image = pyramid.back();
  if (pyramid.size() == 1) return convert_to(image, image.type(), {}, out);
  for (std::size_t level = pyramid.size() - 1; level-- > 0;) {
    const Tensor blurred = pyr_up(image, size_of_image(pyramid[level]));
    image = add(blurred, pyramid[level], {image.type()}, level == 0 && out ? out : blurred);
  }
  return image;
}

}  // namespace redshank::vision
