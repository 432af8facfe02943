#pragma once

#include "vision/formats.h"

namespace redshank::vision {

/// Gives the rows of a frame in any format but YUV. Threads may share it.
class Decoder {
 public:
  Decoder(const Planes& frame, Format format);

  /// Writes `count` pixels from (x, y) on. `x` and `count` are even where pixels share their chroma
  /// across.
  void operator()(Index y, Index x, Index count, std::uint8_t* out) const;

 private:
  void decode(Index y, Index x, Index count, std::uint8_t* out) const;

  const Planes& frame_;
  const FormatInfo& from_;
  const FormatInfo& to_;
  kernels::DecodeYuv decoding_;
  kernels::ProjectPixels projection_;
  kernels::ReorderPixels reordering_;
};

/// A projection of red, green and blue, for pixels in a format that may have them in any order.
kernels::ProjectPixels for_format(kernels::ProjectPixels projection, const FormatInfo& format);

}  // namespace redshank::vision
