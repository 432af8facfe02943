// The C++ face of the image functions. tests/python/vision holds their results to OpenCV's.

#include "redshank/vision.h"

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

namespace redshank::vision {
namespace {

using testing::ElementsAre;
using testing::FloatEq;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Its memory is exactly as large as it is, so that a sanitizer sees a stray read.
Tensor ramp(std::vector<std::int64_t> shape) {
  Tensor image = Tensor::allocate(ElementType::UInt8, shape);
  for (unsigned i = 0; std::uint8_t& level : image.elements<std::uint8_t>()) {
    level = static_cast<std::uint8_t>(i * i / 7);
    ++i;
  }
  return image;
}

template <typename T = std::uint8_t>
std::vector<T> elements_of(const Tensor& tensor) {
  const std::span<T> elements = tensor.elements<T>();
  return {elements.begin(), elements.end()};
}

TEST(Vision, WorksInPlaceOnARegion) {
  const Tensor image = ramp({3, 3});
  const Tensor corner = region(image, {.x = 1, .y = 1, .width = 2, .height = 2});
  EXPECT_EQ(add(corner, 250, {}, corner).data(), corner.data());
  EXPECT_THAT(elements_of(image), ElementsAre(0, 0, 0, 1, 252, 253, 5, 255, 255));
}

TEST(Vision, ReportsTheValidRegionForAnyBorder) {
  Rect valid;
  gaussian_blur(ramp({20, 30}), {5, 3}, {}, {.mode = BorderMode::Reflect, .valid = &valid});
  EXPECT_EQ(valid, (Rect{2, 1, 26, 18}));
}

TEST(Vision, PreprocessesACamerasPlanes) {
  const Tensor y = threshold(ramp({4, 6}), -1, 235);
  const Tensor uv = threshold(ramp({2, 3, 2}), -1, 128);
  const Tensor input = preprocess({.pixels = y, .format = Format::Nv12, .chroma = {uv}}, {1, 1},
                                  {.mean = {0.5, 0.25, 0}, .deviation = 0.5});
  EXPECT_THAT(input.shape(), ElementsAre(1, 3, 1, 1));
  EXPECT_THAT(elements_of<float>(input), ElementsAre(FloatEq(1), FloatEq(1.5), FloatEq(2)));
}

TEST(Vision, NamesTheFunctionAndTheCause) {
  EXPECT_THAT([] { region(ramp({3, 3}), {2, 0, 2, 1}); },
              ThrowsMessage<Error>(
                  "region: the rectangle of 2x1 at (2, 0) is not within the image of 3x3."));
  EXPECT_THAT([] { resize({}, {1, 1}); }, ThrowsMessage<Error>(HasSubstr("the image is missing")));
}

/// Those that read beyond the pixel in hand.
std::vector<std::function<Tensor(const Tensor&)>> neighbourly_functions() {
  const auto gray = [](const Tensor& image) { return extract_channel(image, 0); };
  return {
      [](const Tensor& image) { return gaussian_blur(image, {7, 7}); },
      [](const Tensor& image) { return median_blur(image, Size{3, 3}); },
      [](const Tensor& image) { return erode(image, Size{4, 2}); },
      [](const Tensor& image) { return resize(image, {50, 7}, Interpolation::Area); },
      [](const Tensor& image) { return resize(image, {290, 90}, Interpolation::PillowBicubic); },
      [](const Tensor& image) { return warp_affine(image, {1, 0.1, 2, -0.1, 1, 3}, {160, 90}); },
      [](const Tensor& image) { return pyr_up(pyr_down(image)); },
      [](const Tensor& image) { return canny(image, 100, 400); },
      [](const Tensor& image) { return hog_descriptors(image, {.window = {32, 32}}); },
      [](const Tensor& image) {
        return preprocess({image, image.shape()[2] == 1 ? Format::Gray : Format::Rgb}, {20, 64},
                          {{.fit = Fit::CenterCrop}});
      },
      [=](const Tensor& image) { return fast_corners(gray(image)); },
      [=](const Tensor& image) {
        const Tensor corners = good_features_to_track(gray(image), {.max_corners = 20});
        return calc_optical_flow_pyr_lk(gray(image), gray(image), corners).points;
      },
  };
}

TEST(Vision, GivesTheSameBytesOnAnyNumberOfThreads) {
  const auto bytes_of = [](const Tensor& tensor) {
    const auto* const first = static_cast<const char*>(tensor.data());
    return std::string(first, tensor.size() * size_of(tensor.type()));
  };
  for (const Tensor& image :
       {ramp({1, 1, 1}), ramp({5, 136, 1}), ramp({33, 45, 3}), ramp({150, 171, 3})}) {
    for (const auto& function : neighbourly_functions()) {
      set_num_threads(1);
      const Tensor alone = function(image);
      set_num_threads(3);
      EXPECT_TRUE(bytes_of(function(image)) == bytes_of(alone));
    }
  }
  set_num_threads(0);
}

}  // namespace
}  // namespace redshank::vision
