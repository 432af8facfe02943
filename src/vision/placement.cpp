#include "vision/placement.h"

#include <algorithm>
#include <cmath>

namespace redshank::vision {
namespace {

double ratio(Index a, Index b) { return real(a) / real(b); }

/// As Ultralytics rounds it.
Rect letterbox(Size crop, Size input) {
  const double scale = std::min(ratio(input.width, crop.width), ratio(input.height, crop.height));
  const auto side = [&](Index length) {
    return std::max<Index>(std::llrint(real(length) * scale), 1);
  };
  const Size size{side(crop.width), side(crop.height)};
  return {(input.width - size.width) / 2, (input.height - size.height) / 2, size.width,
          size.height};
}

/// As torchvision's Resize and CenterCrop round it.
Rect centre_crop(Size crop, Size input, std::optional<Index> shorter_side) {
  const Size covered = shorter_side ? Size{*shorter_side, *shorter_side} : input;
  const Size size{std::max(covered.width, covered.height * crop.width / crop.height),
                  std::max(covered.height, covered.width * crop.height / crop.width)};
  const auto offset = [](Index excess) -> Index {
    return excess > 0 ? -std::llrint(ratio(excess, 2)) : -excess / 2;
  };
  return {offset(size.width - input.width), offset(size.height - input.height), size.width,
          size.height};
}

}  // namespace

Placement place(const Call& call, Size frame, Size input, const Framing& framing) {
  call.require_size(input, "the model's input");
  const Rect crop = framing.crop.value_or(Rect{0, 0, frame.width, frame.height});
  call.require_within(crop, frame, "the crop");
  if (const std::optional<Index> side = framing.shorter_side) {
    call.require(framing.fit == Fit::CenterCrop, "a shorter side is only for a centre crop.");
    call.require(*side >= 1 && *side <= kMostSide, "the shorter side must be from 1 to {}, not {}.",
                 kMostSide, *side);
  }

  const Size size{crop.width, crop.height};
  Rect placed{0, 0, input.width, input.height};
  if (framing.fit == Fit::Letterbox) placed = letterbox(size, input);
  if (framing.fit == Fit::CenterCrop) placed = centre_crop(size, input, framing.shorter_side);
  call.require_size({placed.width, placed.height}, "the resized frame");
  return {crop,
          placed,
          {std::max<Index>(placed.x, 0), std::max<Index>(placed.y, 0),
           std::min(placed.width, input.width), std::min(placed.height, input.height)}};
}

}  // namespace redshank::vision
