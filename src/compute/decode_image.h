// Decoding image files that are held in memory.
#pragma once

#include <cstdint>
#include <span>

#include "redshank/value.h"

namespace redshank::compute {

inline constexpr int kMostImageSide = 16384;

/// The pixels of a JPEG, PNG, BMP, or 8-bit binary PGM or PPM file, as uint8 (height, width,
/// channels). `channels` is 1 for grey or 3 for RGB. What cannot be decoded gives a height and
/// width of zero.
Tensor decode_image(std::span<const std::uint8_t> file, int channels);

}  // namespace redshank::compute
