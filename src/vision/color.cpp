#include <algorithm>

#include "vision/decoder.h"
#include "vision/offload.h"

namespace redshank::vision {
namespace {

/// Writes the rows of a YUV frame, for one thread.
class Encoder {
 public:
  Encoder(const Planes& from, const Planes& to)
      : from_(from),
        to_(to),
        source_(info_of(from.format)),
        target_(info_of(to.format)),
        to_rgb_(from, Format::Rgb),
        encoding_(encoding_of(to.matrix, to.format)),
        width_(to.size.width),
        scratch_(kRows * width_) {}

  void operator()(Index y) const {
    const bool has_chroma = y % target_.chroma_height == 0;
    const Index chroma_y = y / target_.chroma_height;
    const auto plane = [&](const Samples& samples, Index at, Index spare_row) {
      return samples.step == 1 ? samples.at(at) : spare(spare_row);
    };
    const std::array planes{plane(to_.y, y, 0), plane(to_.u, chroma_y, 1),
                            plane(to_.v, chroma_y, 2)};

    const std::span wanted(planes.data(), has_chroma ? 3 : 1);
    source_.is_yuv() ? resample(y, wanted) : project(y, wanted);
    if (has_chroma && to_.u.step > 1) interleave(y, planes);
  }

 private:
  /// Of scratch, each as long as the frame is wide: Y, U and V, then U and V in pairs or else RGB.
  static constexpr Index kRows = 6;

  [[nodiscard]] std::uint8_t* spare(Index row) const {
    return scratch_.data<std::uint8_t>() + row * width_;
  }

  [[nodiscard]] Index width_of(std::size_t plane) const {
    return plane == 0 ? width_ : width_ / target_.chroma_width;
  }

  void project(Index y, std::span<std::uint8_t* const> planes) const {
    const bool is_gray = source_.channels == 1;
    if (is_gray) to_rgb_(y, 0, width_, spare(3));
    for (std::size_t p = 0; p < planes.size(); ++p) {
      kernels::ProjectPixels task =
          for_format(encoding_[p], is_gray ? info_of(Format::Rgb) : source_);
      task.in = is_gray ? spare(3) : from_.pixels.row<std::uint8_t>(y);
      task.out = planes[p];
      task.count = width_of(p);
      image_kernels().project_pixels(task);
    }
  }

  /// From one YUV format to another, chroma is repeated or dropped.
  void resample(Index y, std::span<std::uint8_t* const> planes) const {
    const std::array sources{from_.y, from_.u, from_.v};
    for (std::size_t p = 0; p < planes.size(); ++p) {
      const std::uint8_t* const in = sources[p].at(p == 0 ? y : y / source_.chroma_height);
      const Index step = sources[p].step;
      const Index up = p == 0 ? 0 : target_.chroma_width - 1;
      const Index down = p == 0 ? 0 : source_.chroma_width - 1;
      std::uint8_t* const out = planes[p];
      const Index count = width_of(p);
      if (step == 1 && up == down) {
        std::copy_n(in, count, out);
      } else {
        for (Index x = 0; x < count; ++x) out[x] = in[(x << up >> down) * step];
      }
    }
  }

  void interleave(Index y, const std::array<std::uint8_t*, 3>& planes) const {
    const auto merge_two = [](const std::uint8_t* first, const std::uint8_t* second, bool swapped,
                              std::uint8_t* out, Index count) {
      image_kernels().merge_planes(
          {{swapped ? second : first, swapped ? first : second}, 2, out, count});
    };

    if (target_.is_planar()) {
      merge_two(planes[1], planes[2], to_.format == Format::Nv21,
                std::min(to_.u.at(y / 2), to_.v.at(y / 2)), width_ / 2);
      return;
    }
    merge_two(planes[1], planes[2], false, spare(3), width_ / 2);
    merge_two(planes[0], spare(3), to_.format == Format::Uyvy, to_.pixels.row<std::uint8_t>(y),
              width_);
  }

  const Planes& from_;
  const Planes& to_;
  const FormatInfo& source_;
  const FormatInfo& target_;
  Decoder to_rgb_;
  std::array<kernels::ProjectPixels, 3> encoding_;
  Index width_;
  Scratch scratch_;
};

}  // namespace

Tensor cvt_color(const Frame& frame, Format format, const Tensor& out) {
  Call call("cvt_color", Runs::Anywhere);
  const Planes from = planes_of(call, frame);
  const Planes to = planes_for(call, out, format, frame.matrix, from.size);
  const Size size = from.size;

  if (Offload* const device = call.device()) {
    convert_frame(*device, from, {}, to);
  } else if (info_of(format).is_yuv()) {
    call.for_rows(size.height, 4 * size.width, [&] { return Encoder(from, to); });
  } else {
    const Decoder decode(from, format);
    call.for_each_row(size.height, 4 * size.width,
                      [&](Index y) { decode(y, 0, size.width, to.pixels.row<std::uint8_t>(y)); });
  }
  return call.finish();
}

}  // namespace redshank::vision
