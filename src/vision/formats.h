// Where each format keeps its samples, and the matrices between RGB and YUV.
#pragma once

#include <array>
#include <cstdint>

#include "vision/call.h"

namespace redshank::vision {

struct FormatInfo {
  const char* name;
  Index channels;  // of the tensor
  /// How many pixels share their chroma, across and down. Zero unless it is YUV.
  Index chroma_width = 0;
  Index chroma_height = 0;
  /// The channels of red, green and blue, unless it is YUV.
  std::array<std::uint8_t, 3> rgb{};

  [[nodiscard]] bool is_yuv() const { return chroma_width != 0; }
  [[nodiscard]] bool is_planar() const { return is_yuv() && channels == 1; }
};

const FormatInfo& info_of(Format format);

/// One of Y, U and V: a sample every `step` bytes.
struct Samples {
  std::uint8_t* data = nullptr;
  Index stride = 0;
  Index step = 1;

  [[nodiscard]] std::uint8_t* at(Index y, Index x = 0) const {
    return data + y * stride + x * step;
  }
};

/// A frame that has been checked.
struct Planes {
  Format format = Format::Rgb;
  Matrix matrix = Matrix::Bt601;
  Size size{};
  /// The tensor's rows, which for a planar format start with those of Y.
  Image pixels{};
  Samples y{};
  Samples u{};
  Samples v{};
};

Planes planes_of(Call& call, const Frame& frame);

/// Where to write a frame as one tensor.
Planes planes_for(Call& call, const Tensor& out, Format format, Matrix matrix, Size size);

/// The numbers of a DecodeYuv that gives red, green and blue.
kernels::DecodeYuv decoding_of(Matrix matrix);

/// The numbers of a ProjectPixels over red, green and blue, for Y, U and V.
std::array<kernels::ProjectPixels, 3> encoding_of(Matrix matrix, Format format);
kernels::ProjectPixels gray_projection();

}  // namespace redshank::vision
