#include "vision/border.h"

#include <algorithm>
#include <cstring>

namespace redshank::vision {

using kernels::Outside;

std::optional<Index> Surround::fold(Index place, Index size) const {
  if (place >= 0 && place < size) return place;
  if (outside == Outside::Constant) return std::nullopt;
  if (outside == Outside::Replicate || size == 1) return std::clamp<Index>(place, 0, size - 1);

  const Index repeated = outside == Outside::Reflect ? 1 : 0;
  const Index period = 2 * (size - 1 + repeated);
  const Index phase = (place % period + period) % period;
  return phase < size ? phase : period - repeated - phase;
}

Surround surround_of(const Call& call, const Border& border, const ImageShape& image) {
  call.require(border.valid == nullptr || call.device() == nullptr,
               "a device does not report where its result is valid. Choose a border.");
  switch (border.mode) {
    case BorderMode::Constant:
      call.require_channels(border.value, image.channels, "the border's value");
      return {Outside::Constant, from_pixel(to_pixel(border.value, image.type), image.type)};
    case BorderMode::Reflect: return {Outside::Reflect};
    case BorderMode::Reflect101: return {Outside::Reflect101};
    default: return {Outside::Replicate};
  }
}

void report_valid(const Border& border, Rect rect) {
  if (border.valid != nullptr) *border.valid = rect.width > 0 && rect.height > 0 ? rect : Rect{};
}

void report_valid(const Border& border, Size image, Size window) {
  report_valid(border, {Reach::of(window.width).before, Reach::of(window.height).before,
                        image.width - window.width + 1, image.height - window.height + 1});
}

SurroundedRows::SurroundedRows(const ImageShape& shape, const Surround& surround)
    : surround_(surround), height_(shape.height) {
  if (surround.outside != Outside::Constant) return;
  constant_ = Scratch(shape.row_bytes());
  fill_pixels(constant_.data(), shape.width, to_pixel(surround.value, shape.type),
              shape.pixel_bytes());
}

Margins::Margins(const ImageShape& shape, Reach reach, Outside outside, const PixelValue& value)
    : surround_{outside},
      value_(value),
      reach_(reach),
      width_(shape.width),
      pixel_bytes_(shape.pixel_bytes()),
      start_(round_up(reach.before * pixel_bytes_, kCacheLine)) {}

void Margins::fill(std::byte* row) const {
  const auto put = [&](Index x) {
    const std::optional<Index> source = surround_.fold(x, width_);
    std::memcpy(row + offset(x), source ? row + offset(*source) : value_.data(), pixel_bytes_);
  };
  for (Index x = -reach_.before; x < 0; ++x) put(x);
  for (Index x = width_; x < width_ + reach_.after; ++x) put(x);
}

}  // namespace redshank::vision
