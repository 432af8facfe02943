#include "vision/decoder.h"

#include <algorithm>
#include <utility>

namespace redshank::vision {
namespace {

using Layout = kernels::DecodeYuv::Layout;

Layout layout_of(Format format) {
  switch (format) {
    case Format::I444: return Layout::Full;
    case Format::I420: return Layout::Halved;
    case Format::Yuyv: return Layout::Yuyv;
    case Format::Uyvy: return Layout::Uyvy;
    default: return Layout::Paired;
  }
}

void put_in_order(std::int32_t (&rgb)[3], const FormatInfo& format) {
  if (format.rgb[0] != 0) std::swap(rgb[0], rgb[2]);
}

}  // namespace

kernels::ProjectPixels for_format(kernels::ProjectPixels projection, const FormatInfo& format) {
  put_in_order(projection.weights, format);
  projection.channels = format.channels;
  return projection;
}

Decoder::Decoder(const Planes& frame, Format format)
    : frame_(frame),
      from_(info_of(frame.format)),
      to_(info_of(format)),
      decoding_(decoding_of(frame.matrix)),
      projection_(for_format(gray_projection(), from_)),
      reordering_{.in_channels = from_.channels, .out_channels = to_.channels} {
  decoding_.layout = layout_of(frame.format);
  decoding_.channels = to_.channels;
  put_in_order(decoding_.from_u, to_);
  put_in_order(decoding_.from_v, to_);
  if (frame.format == Format::Nv21) std::swap(decoding_.from_u, decoding_.from_v);

  for (int c = 0; c < 3; ++c) reordering_.picks[to_.rgb[c]] = from_.rgb[c];
  reordering_.picks[3] = from_.channels == 4 ? 3 : kernels::ReorderPixels::kOpaque;
  if (frame.format == Format::Uyvy) reordering_.picks[0] = 1;
}

void Decoder::operator()(Index y, Index x, Index count, std::uint8_t* out) const {
  const std::uint8_t* const in = frame_.pixels.row<std::uint8_t>(y) + x * from_.channels;
  const auto run = [&](auto kernel, auto task) {
    task.in = in;
    task.out = out;
    task.count = count;
    kernel(task);
  };

  if (&from_ == &to_ || (from_.channels == 1 && to_.channels == 1)) {
    std::copy_n(in, count * to_.channels, out);
  } else if (from_.is_yuv() && to_.channels > 1) {
    decode(y, x, count, out);
  } else if (from_.channels >= 3 && to_.channels == 1) {
    run(image_kernels().project_pixels, projection_);
  } else {
    run(image_kernels().reorder_pixels, reordering_);
  }
}

void Decoder::decode(Index y, Index x, Index count, std::uint8_t* out) const {
  const auto chroma = [&](const Samples& samples) {
    return samples.at(y / from_.chroma_height, x / from_.chroma_width);
  };

  kernels::DecodeYuv task = decoding_;
  task.y = frame_.pixels.row<std::uint8_t>(y) + x * from_.channels;
  task.u = chroma(frame_.format == Format::Nv21 ? frame_.v : frame_.u);
  task.v = chroma(frame_.v);
  task.out = out;
  task.count = count;
  image_kernels().decode_yuv(task);
}

}  // namespace redshank::vision
