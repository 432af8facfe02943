#include "vision/offload.h"

namespace redshank::vision {
namespace {

Samples channel_of(const Image& image, Index channel) {
  return {image.row<std::uint8_t>(0) + channel, image.stride, image.channels};
}

/// Y, U and V, or else red, green and blue.
std::array<Projection::Source, 3> sources_of(const Planes& frame) {
  const FormatInfo& info = info_of(frame.format);
  const Size chroma{info.chroma_width, info.chroma_height};
  if (info.is_yuv()) return {{{frame.y}, {frame.u, chroma}, {frame.v, chroma}}};
  return {{{channel_of(frame.pixels, info.rgb[0])},
           {channel_of(frame.pixels, info.rgb[1])},
           {channel_of(frame.pixels, info.rgb[2])}}};
}

void weigh_by(Projection& projection, const kernels::ProjectPixels& numbers) {
  for (std::size_t i = 0; i < 3; ++i) projection.sources[i].weight = numbers.weights[i];
  projection.bias = numbers.bias;
  projection.shift = numbers.shift;
  projection.pixels = numbers.pixels == kernels::ProjectPixels::Pixels::SumOfPair ? 2 : 1;
}

void decode_by(Projection& projection, const kernels::DecodeYuv& numbers, std::size_t colour) {
  constexpr Index kNeutral = 128;
  projection.sources[0].weight = numbers.luma;
  projection.sources[1].weight = numbers.from_u[colour];
  projection.sources[2].weight = numbers.from_v[colour];
  projection.black = numbers.black;
  projection.shift = kernels::DecodeYuv::kShift;
  projection.bias = (Index{1} << (projection.shift - 1)) -
                    kNeutral * (numbers.from_u[colour] + numbers.from_v[colour]);
}

}  // namespace

void convert_frame(Offload& device, const Planes& from, Point first, const Planes& to) {
  const FormatInfo& source = info_of(from.format);
  const FormatInfo& target = info_of(to.format);
  const Projection blank{.sources = sources_of(from), .first = first, .size = to.size};
  const std::array planes = sources_of(to);

  for (std::size_t i = 0; i < (to.format == Format::Gray ? 1 : planes.size()); ++i) {
    Projection projection = blank;
    projection.out = planes[i].samples;
    projection.step = planes[i].subsampling;
    projection.size = {to.size.width / projection.step.width,
                       to.size.height / projection.step.height};

    if (target.is_yuv() && !source.is_yuv()) {
      weigh_by(projection, encoding_of(to.matrix, to.format)[i]);
    } else if (to.format == Format::Gray && !source.is_yuv()) {
      weigh_by(projection, gray_projection());
    } else if (source.is_yuv() && target.channels >= 3) {
      decode_by(projection, decoding_of(from.matrix), i);
    } else {
      projection.sources[i].weight = 1;
    }
    device.project(projection);
  }

  constexpr Index kAlpha = 3;
  if (target.channels <= kAlpha) return;
  Projection alpha = blank;
  alpha.out = channel_of(to.pixels, kAlpha);
  if (source.channels > kAlpha) {
    alpha.sources[0] = {.samples = channel_of(from.pixels, kAlpha), .weight = 1};
  } else {
    alpha.bias = 255;
  }
  device.project(alpha);
}

}  // namespace redshank::vision
