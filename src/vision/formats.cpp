#include "vision/formats.h"

#include <cmath>

#include "compute/copy.h"

namespace redshank::vision {
namespace {

constexpr FormatInfo kFormats[] = {
    {.name = "grey", .channels = 1},
    {.name = "RGB", .channels = 3, .rgb = {0, 1, 2}},
    {.name = "BGR", .channels = 3, .rgb = {2, 1, 0}},
    {.name = "RGBA", .channels = 4, .rgb = {0, 1, 2}},
    {.name = "BGRA", .channels = 4, .rgb = {2, 1, 0}},
    {.name = "NV12", .channels = 1, .chroma_width = 2, .chroma_height = 2},
    {.name = "NV21", .channels = 1, .chroma_width = 2, .chroma_height = 2},
    {.name = "I420", .channels = 1, .chroma_width = 2, .chroma_height = 2},
    {.name = "I444", .channels = 1, .chroma_width = 1, .chroma_height = 1},
    {.name = "YUYV", .channels = 2, .chroma_width = 2, .chroma_height = 1},
    {.name = "UYVY", .channels = 2, .chroma_width = 2, .chroma_height = 1},
};

bool has_paired_chroma(Format format) { return format == Format::Nv12 || format == Format::Nv21; }

Samples samples_of(const Image& image, Index row = 0, Index offset = 0, Index step = 1) {
  return {image.row<std::uint8_t>(row) + offset, image.stride, step};
}

void find_pairs(Planes& planes, const Image& image, Index row) {
  const Index u_offset = planes.format == Format::Nv12 ? 0 : 1;
  planes.u = samples_of(image, row, u_offset, 2);
  planes.v = samples_of(image, row, 1 - u_offset, 2);
}

/// For a frame that is all in `pixels`, which for I420 must be dense.
void find_samples(Planes& planes) {
  const Image& image = planes.pixels;
  const auto [width, height] = planes.size;
  planes.y = samples_of(image);
  switch (planes.format) {
    case Format::Nv12:
    case Format::Nv21: find_pairs(planes, image, height); break;
    case Format::I420:
      planes.u = {image.row<std::uint8_t>(height), width / 2};
      planes.v = {planes.u.at(height / 2), width / 2};
      break;
    case Format::I444:
      planes.u = samples_of(image, height);
      planes.v = samples_of(image, 2 * height);
      break;
    case Format::Yuyv:
    case Format::Uyvy: {
      const Index y_offset = planes.format == Format::Yuyv ? 0 : 1;
      planes.y = samples_of(image, 0, y_offset, 2);
      planes.u = samples_of(image, 0, 1 - y_offset, 4);
      planes.v = samples_of(image, 0, 3 - y_offset, 4);
      break;
    }
    default: break;
  }
}

void require_whole_chroma(const Call& call, const FormatInfo& info, Size size) {
  if (!info.is_yuv()) return;
  call.require(size.width % info.chroma_width == 0 && size.height % info.chroma_height == 0,
               "a frame in {} needs an even width{}, but this one is {}x{}.", info.name,
               info.chroma_height == 2 ? " and height" : "", size.width, size.height);
}

void find_separate_chroma(Call& call, const Frame& frame, Planes& planes) {
  const FormatInfo& info = info_of(frame.format);
  const bool is_paired = has_paired_chroma(frame.format);
  const Index wanted = is_paired ? 1 : 2;
  call.require(info.is_planar(), "a frame in {} is one plane.", info.name);
  call.require(std::ssize(frame.chroma) == wanted, "a frame in {} has {} planes, not {}.",
               info.name, wanted + 1, frame.chroma.size() + 1);

  const Size size{planes.size.width / info.chroma_width, planes.size.height / info.chroma_height};
  const auto plane = [&](std::size_t index) {
    const Image image = call.input(frame.chroma[index], ElementType::UInt8, "a plane of chroma");
    const Index channels = is_paired ? 2 : 1;
    call.require(image.height == size.height && image.channels <= channels &&
                     image.row_elements() == size.width * channels,
                 "a plane of chroma has shape {}, but must have ({},{}{}).",
                 to_string(frame.chroma[index].shape()), size.height, size.width,
                 is_paired ? ",2" : "");
    return image;
  };

  planes.y = samples_of(planes.pixels);
  if (is_paired) {
    find_pairs(planes, plane(0), 0);
  } else {
    planes.u = samples_of(plane(0));
    planes.v = samples_of(plane(1));
  }
}

/// A planar frame's tensor has this many rows for every two of Y.
Index rows_for_two(const FormatInfo& info) {
  return info.is_planar() ? 2 + 4 / (info.chroma_width * info.chroma_height) : 2;
}

struct Primaries {
  double red;
  double blue;
  double black;
  double luma_range;
  double chroma_range;

  explicit Primaries(Matrix matrix) {
    const bool is_601 = matrix == Matrix::Bt601 || matrix == Matrix::Bt601Full;
    const bool is_full = matrix == Matrix::Bt601Full || matrix == Matrix::Bt709Full;
    red = is_601 ? 0.299 : 0.2126;
    blue = is_601 ? 0.114 : 0.0722;
    black = is_full ? 0 : 16;
    luma_range = is_full ? 1 : 219.0 / 255;
    chroma_range = is_full ? 1 : 224.0 / 255;
  }

  [[nodiscard]] double green() const { return 1 - red - blue; }
};

std::int32_t fixed(double number, int shift) {
  return static_cast<std::int32_t>(std::lround(std::ldexp(number, shift)));
}

kernels::ProjectPixels projection(std::array<std::int32_t, 3> weights, double offset, int shift) {
  return {.weights = {weights[0], weights[1], weights[2]},
          .bias = fixed(offset + 0.5, shift),
          .shift = shift};
}

}  // namespace

const FormatInfo& info_of(Format format) { return kFormats[static_cast<int>(format)]; }

Planes planes_of(Call& call, const Frame& frame) {
  const FormatInfo& info = info_of(frame.format);
  const bool is_whole = frame.chroma.empty();
  Planes planes{frame.format, frame.matrix};
  planes.pixels = call.input(frame.pixels, ElementType::UInt8);
  call.require(planes.pixels.channels == info.channels,
               "the image has {} channel{}, but one in {} has {}.", planes.pixels.channels,
               planes.pixels.channels == 1 ? "" : "s", info.name, info.channels);

  const Index rows = planes.pixels.height;
  call.require(!is_whole || !info.is_planar() || rows % 3 == 0,
               "a frame in {} has {} times as many rows as its height, so it cannot have {}.",
               info.name, static_cast<double>(rows_for_two(info)) / 2, rows);
  planes.size = {planes.pixels.width, is_whole ? 2 * rows / rows_for_two(info) : rows};
  require_whole_chroma(call, info, planes.size);

  if (!is_whole) {
    find_separate_chroma(call, frame, planes);
    return planes;
  }
  if (frame.format == Format::I420 && !planes.pixels.is_dense()) {
    const Tensor dense = call.allocate_beside(frame.pixels.type(), frame.pixels.shape());
    compute::copy_elements(frame.pixels, dense, call.crew());
    planes.pixels = call.input(dense);
  }
  find_samples(planes);
  return planes;
}

Planes planes_for(Call& call, const Tensor& out, Format format, Matrix matrix, Size size) {
  const FormatInfo& info = info_of(format);
  require_whole_chroma(call, info, size);
  const ImageShape shape{size.width, size.height * rows_for_two(info) / 2};

  Planes planes{format, matrix, size, call.output(out, shape.with_channels(info.channels))};
  call.require(format != Format::I420 || planes.pixels.is_dense(),
               "out must have no gaps between its rows, for a frame in I420.");
  find_samples(planes);
  return planes;
}

// BT.601 has OpenCV's numbers, which come from coefficients of three decimals.

kernels::DecodeYuv decoding_of(Matrix matrix) {
  if (matrix == Matrix::Bt601) {
    return {.black = 16,
            .luma = 1220542,
            .from_u = {0, -409993, 2116026},
            .from_v = {1673527, -852492, 0}};
  }

  const Primaries p(matrix);
  const double blue = 2 * (1 - p.blue) / p.chroma_range;
  const double red = 2 * (1 - p.red) / p.chroma_range;
  const auto number = [](double x) { return fixed(x, kernels::DecodeYuv::kShift); };
  return {.black = fixed(p.black, 0),
          .luma = number(1 / p.luma_range),
          .from_u = {0, number(-blue * p.blue / p.green()), number(blue)},
          .from_v = {number(red), number(-red * p.red / p.green()), 0}};
}

std::array<kernels::ProjectPixels, 3> encoding_of(Matrix matrix, Format format) {
  using Pixels = kernels::ProjectPixels::Pixels;
  constexpr int kShift = 20;
  const FormatInfo& info = info_of(format);
  const bool averages = !info.is_planar();

  std::array<kernels::ProjectPixels, 3> yuv;
  if (matrix == Matrix::Bt601 && averages) {
    yuv = {projection({4211, 8258, 1606}, 16, 14), projection({-1212, -2384, 3596}, 128, 14),
           projection({3596, -3015, -582}, 128, 14)};
  } else if (matrix == Matrix::Bt601) {
    yuv = {projection({269484, 528482, 102760}, 16, kShift),
           projection({-155188, -305135, 460324}, 128, kShift),
           projection({460324, -385875, -74448}, 128, kShift)};
  } else {
    const Primaries p(matrix);
    const auto scaled = [&](double red, double blue, double scale, double offset) {
      return projection({fixed(red * scale, kShift), fixed(p.green() * scale, kShift),
                         fixed(blue * scale, kShift)},
                        offset, kShift);
    };
    const double range = p.chroma_range / (averages ? 4 : 2);
    yuv = {scaled(p.red, p.blue, p.luma_range, p.black),
           scaled(p.red, p.blue - 1, range / (p.blue - 1), 128),
           scaled(p.red - 1, p.blue, range / (p.red - 1), 128)};
  }

  if (info.chroma_width == 2)
    yuv[1].pixels = yuv[2].pixels = averages ? Pixels::SumOfPair : Pixels::FirstOfPair;
  return yuv;
}

kernels::ProjectPixels gray_projection() { return projection({9798, 19235, 3735}, 0, 15); }

}  // namespace redshank::vision
