#include <algorithm>
#include <cmath>
#include <limits>

#include "vision/call.h"

namespace redshank::vision {

Tensor integral(const Tensor& image, const Tensor& out) {
  Call call("integral");
  const Image in = call.input(image, ElementType::UInt8);
  const Image result =
      call.output(out, in.with_size({in.width + 1, in.height + 1}).with_type(ElementType::Int32));

  std::fill_n(result.row<std::uint32_t>(0), result.row_elements(), 0);
  for (Index y = 0; y < in.height; ++y) {
    std::uint32_t* const sums = std::fill_n(result.row<std::uint32_t>(y + 1), in.channels, 0);
    image_kernels().integrate_row({in.row<std::uint8_t>(y), in.channels,
                                   result.row<std::uint32_t>(y) + in.channels, sums, in.width});
  }
  return call.finish();
}

Moments mean_std_dev(const Tensor& image) {
  Call call("mean_std_dev");
  const Image in = call.input(image);

  // The bands do not depend on the threads, so neither do the roundings.
  struct alignas(kCacheLine) Sums {
    double plain[kMostChannels] = {};
    double squared[kMostChannels] = {};
  };
  const Index band_rows = in.is_dense() ? ceil_div(Index{1} << 15, in.row_elements()) : 1;
  std::vector<Sums> bands(ceil_div(in.height, band_rows));
  call.for_each_row(std::ssize(bands), band_rows * in.row_elements(), [&](Index band) {
    const Index rows = std::min(band_rows, in.height - band * band_rows);
    image_kernels().sum_moments({in.row(band * band_rows), in.depth(), in.channels,
                                 rows * in.row_elements(), bands[band].plain, bands[band].squared});
  });

  Moments moments;
  const auto count = static_cast<double>(in.width * in.height);
  for (Index c = 0; c < in.channels; ++c) {
    double mean = 0;
    double mean_square = 0;
    for (const Sums& band : bands) {
      mean += band.plain[c];
      mean_square += band.squared[c];
    }
    mean /= count;
    moments.mean.push_back(mean);
    moments.deviation.push_back(std::sqrt(std::max(mean_square / count - mean * mean, 0.0)));
  }
  return moments;
}

Extremes min_max_loc(const Tensor& image) {
  Call call("min_max_loc");
  const Image in = call.gray_input(image);

  const Index band_rows = in.is_dense() ? ceil_div(Index{1} << 13, in.width) : 1;
  const Index bands = ceil_div(in.height, band_rows);
  const auto length_of = [&](Index band) {
    return std::min(band_rows, in.height - band * band_rows) * in.width;
  };
  std::vector<float> least(bands);
  std::vector<float> greatest(bands);
  call.for_each_row(bands, band_rows * in.width, [&](Index band) {
    image_kernels().find_extremes(
        {in.row(band * band_rows), in.depth(), length_of(band), &least[band], &greatest[band]});
  });

  const float min = std::ranges::min(least);
  const float max = std::ranges::max(greatest);
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  if (min > max) return {kNan, kNan, {-1, -1}, {-1, -1}};

  const auto locate = [&](const std::vector<float>& extremes, float value) {
    return visit_type<kPixels>(in.type, [&]<typename T>(std::type_identity<T>) {
      // A band of NaN has infinities for its extremes, but holds none.
      for (Index band = 0; band < bands; ++band) {
        if (extremes[band] != value) continue;
        const std::span elements(in.row<T>(band * band_rows), length_of(band));
        const Index place = std::ranges::find(elements, static_cast<T>(value)) - elements.begin();
        if (place < std::ssize(elements))
          return Point{place % in.width, band * band_rows + place / in.width};
      }
      return Point{-1, -1};
    });
  };
  return {min, max, locate(least, min), locate(greatest, max)};
}

}  // namespace redshank::vision
