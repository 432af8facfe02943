#include "vision/halve.h"
#include "vision/resampler.h"

namespace redshank::vision {

Tensor resize(const Tensor& image, Size size, Interpolation interpolation, const Border& border,
              const Tensor& out) {
  Call call("resize", Runs::Anywhere);
  const Image in = call.input(image);
  call.require_size(size, "the result");

  const bool averages =
      interpolation == Interpolation::Linear || interpolation == Interpolation::Area;
  if (averages && call.device() == nullptr && in.type == ElementType::UInt8 &&
      in.size() == Size{2 * size.width, 2 * size.height})
    return halve_bytes(call, in, {1, 1}, border, out);
  return resample(call, in,
                  resize_taps(in.size(), size, {0, 0, size.width, size.height}, interpolation),
                  border, out);
}

}  // namespace redshank::vision
