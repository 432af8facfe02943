#include "vision/image.h"

#include <algorithm>
#include <cstring>

#include "base/made_once.h"
#include "base/require_memory.h"

namespace redshank::vision {

Tensor as_tensor(const Image& image) {
  return Tensor::borrow(
      image.type, std::array{image.height, image.width, image.channels}, image.data,
      std::array<Index, 3>{image.stride / image.element_bytes(), image.channels, 1});
}

PixelValue to_pixel(const Scalar& scalar, ElementType type) {
  std::array<float, kMostChannels> values{};
  std::ranges::copy(scalar.values, values.begin());
  PixelValue pixel{};
  image_kernels().convert_pixels(
      {values.data(), Depth::Float32, pixel.data(), depth_of(type), kMostChannels});
  return pixel;
}

Scalar from_pixel(const PixelValue& pixel, ElementType type) {
  std::array<float, kMostChannels> values{};
  image_kernels().convert_pixels(
      {pixel.data(), depth_of(type), values.data(), Depth::Float32, kMostChannels});
  return {values[0], values[1], values[2], values[3]};
}

void fill_pixels(void* to, Index count, const PixelValue& pixel, Index pixel_bytes) {
  if (count <= 0) return;
  std::memcpy(to, pixel.data(), pixel_bytes);
  const Index total = count * pixel_bytes;
  for (Index done = pixel_bytes; done < total; done *= 2)
    std::memcpy(static_cast<std::byte*>(to) + done, to, std::min(done, total - done));
}

const std::shared_ptr<BufferPool>& buffer_pool() {
  return made_once([] { return std::make_shared<BufferPool>(); });
}

Scratch::Scratch(Index bytes) {
  require_memory(bytes, 1);
  storage_ = Storage::allocate(bytes + kSlack, buffer_pool());
  std::memset(storage_->owned(), 0, bytes + kSlack);
}

}  // namespace redshank::vision
