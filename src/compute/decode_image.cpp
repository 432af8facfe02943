#include "compute/decode_image.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/layout.h"
#include "base/require_memory.h"
#include "compute/decode_jpeg.h"

// This file has a private copy of stb_image. Its memory starts zeroed, because a truncated file may
// leave pixels unwritten.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_PNG
#define STBI_ONLY_BMP
#define STBI_ONLY_PNM
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_NO_FAILURE_STRINGS
#define STBI_MAX_DIMENSIONS redshank::compute::kMostImageSide
#define STBI_MALLOC(size) std::calloc(size, 1)
#define STBI_REALLOC std::realloc
#define STBI_FREE std::free
#include <stb/stb_image.h>

namespace redshank::compute {
namespace {

/// stb_image 2.27 reads past its buffer for a PNM of 16 bits, so it is given none.
bool may_decode(std::span<const std::uint8_t> file) {
  return !file.empty() && std::in_range<int>(file.size()) &&
         (file[0] != 'P' ||
          stbi_is_16_bit_from_memory(file.data(), static_cast<int>(file.size())) == 0);
}

Tensor decode_with_stb(std::span<const std::uint8_t> file, int channels) {
  const auto size = static_cast<int>(file.size());
  int width = 0;
  int height = 0;
  if (!may_decode(file) ||
      stbi_info_from_memory(file.data(), size, &width, &height, nullptr) == 0 ||
      std::max(std::abs(Index{width}), std::abs(Index{height})) > kMostImageSide)
    return {};

  // It holds up to two copies, of four samples of two bytes.
  require_memory(std::abs(Index{width} * height), 16);
  stbi_uc* const pixels =
      stbi_load_from_memory(file.data(), size, &width, &height, nullptr, channels);
  if (pixels == nullptr) return {};
  return Tensor::borrow(ElementType::UInt8, Extents{height, width, channels}, pixels, {},
                        std::shared_ptr<void>(pixels, stbi_image_free));
}

}  // namespace

Tensor decode_image(std::span<const std::uint8_t> file, int channels) {
  constexpr std::uint8_t kJpegMarker = 0xFF;
  const bool is_jpeg = !file.empty() && file[0] == kJpegMarker;
  const Tensor image = is_jpeg ? decode_jpeg(file, channels) : decode_with_stb(file, channels);
  return image ? image : Tensor::allocate(ElementType::UInt8, Extents{0, 0, channels});
}

}  // namespace redshank::compute
