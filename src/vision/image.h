// Images as the kernels take them, and memory to work in.
#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "base/cpu.h"
#include "base/element_types.h"
#include "base/index.h"
#include "kernels/image.h"
#include "redshank/vision.h"
#include "value/storage.h"

namespace redshank::vision {

using kernels::Depth;

inline constexpr TypeSet kIntegerPixels{ElementType::UInt8, ElementType::Int16,
                                        ElementType::UInt16};
inline constexpr TypeSet kPixels{kIntegerPixels, ElementType::Float32};
inline constexpr Index kLevels = 256;  // of a byte
inline constexpr Index kMostChannels = 4;
inline constexpr Index kMostSide = kernels::SamplePixels::kMostSide;

constexpr double real(Index i) { return static_cast<double>(i); }

inline const kernels::ImageTable& image_kernels() { return *active_kernels().image; }

constexpr Depth depth_of(ElementType type) {
  switch (type) {
    case ElementType::UInt8: return Depth::UInt8;
    case ElementType::Int16: return Depth::Int16;
    case ElementType::UInt16: return Depth::UInt16;
    case ElementType::Int32: return Depth::Int32;
    default: return Depth::Float32;
  }
}

/// The form of an image, apart from its memory.
struct ImageShape {
  Index width = 0;
  Index height = 0;
  Index channels = 1;
  ElementType type = ElementType::UInt8;
  bool has_channel_axis = false;

  [[nodiscard]] Size size() const { return {width, height}; }
  [[nodiscard]] Depth depth() const { return depth_of(type); }
  [[nodiscard]] Index element_bytes() const { return kernels::bytes_of(depth()); }
  [[nodiscard]] Index pixel_bytes() const { return channels * element_bytes(); }
  [[nodiscard]] Index row_elements() const { return width * channels; }
  [[nodiscard]] Index row_bytes() const { return width * pixel_bytes(); }

  [[nodiscard]] ImageShape with_size(Size other) const {
    return {other.width, other.height, channels, type, has_channel_axis};
  }
  [[nodiscard]] ImageShape with_type(ElementType other) const {
    return {width, height, channels, other, has_channel_axis};
  }
  [[nodiscard]] ImageShape with_channels(Index other) const {
    return {width, height, other, type, other > 1};
  }
};

/// Rows of pixels without gaps, each any number of bytes after the last.
struct Image : ImageShape {
  std::byte* data = nullptr;
  Index stride = 0;

  template <typename T = std::byte>
  [[nodiscard]] T* row(Index y) const {
    return reinterpret_cast<T*>(data + y * stride);
  }
  [[nodiscard]] bool is_dense() const { return height == 1 || stride == row_bytes(); }
};

/// A view of an image as (height, width, channels), which does not keep its memory.
Tensor as_tensor(const Image& image);

/// The bytes of one pixel.
using PixelValue = std::array<std::byte, kMostChannels * sizeof(float)>;

/// Rounds and saturates.
PixelValue to_pixel(const Scalar& scalar, ElementType type);
Scalar from_pixel(const PixelValue& pixel, ElementType type);

void fill_pixels(void* to, Index count, const PixelValue& pixel, Index pixel_bytes);

/// Large results and scratch come from here, since fresh pages cost more than most functions do.
const std::shared_ptr<BufferPool>& buffer_pool();

/// Bytes that make any run long enough, whatever it starts at.
inline constexpr Index kSlack = kernels::kLeastRun * Index{sizeof(float)};

/// Zeroed memory, followed by slack.
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(Index bytes);

  template <typename T = std::byte>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(storage_->owned());
  }

 private:
  Ref<Storage> storage_;
};

inline Index float_bytes(Index count) { return checked_multiply(count, sizeof(float)); }

}  // namespace redshank::vision
