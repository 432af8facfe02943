#pragma once

#include <cstdint>
#include <span>

#include "redshank/value.h"

namespace redshank::compute {

/// As decode_image(), but what cannot be decoded gives a handle to nothing.
Tensor decode_jpeg(std::span<const std::uint8_t> file, int channels);

}  // namespace redshank::compute
