#include "compute/decode_image.h"

#include <cstdlib>
#include <memory>
#include <utility>

#include "base/layout.h"

// This file has a private copy of stb_image. Its memory starts zeroed, because a truncated file may
// leave pixels unwritten.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_ONLY_BMP
#define STBI_ONLY_PNM
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_NO_FAILURE_STRINGS
#define STBI_MAX_DIMENSIONS 16384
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

}  // namespace

Tensor decode_image(std::span<const std::uint8_t> file, int channels) {
  int width = 0;
  int height = 0;
  stbi_uc* const pixels = may_decode(file)
                              ? stbi_load_from_memory(file.data(), static_cast<int>(file.size()),
                                                      &width, &height, nullptr, channels)
                              : nullptr;
  if (pixels == nullptr) return Tensor::allocate(ElementType::UInt8, Extents{0, 0, channels});
  return Tensor::borrow(ElementType::UInt8, Extents{height, width, channels}, pixels, {},
                        std::shared_ptr<void>(pixels, stbi_image_free));
}

}  // namespace redshank::compute
