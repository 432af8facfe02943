#pragma once

#include <cstdint>
#include <vector>

#include "vision/taps.h"

namespace redshank::vision {

/// Taps along a row in the kernel's form. Threads may share it.
class RowResampler {
 public:
  using Form = kernels::ResampleRow::Form;

  /// `origin` is the place of the first pixel that it will be given.
  RowResampler(const Taps& taps, Index channels, Index origin = 0, Form form = Form::Reals)
      : padded_(round_up(taps.count(), kernels::ResampleRow::kGroup)),
        starts_(padded_),
        weights_(float_bytes(padded_ * round_up(taps.width(), 4))),
        task_{.channels = channels,
              .weights = weights_.data(),
              .weights_stride = padded_ * 4,
              .taps = taps.width(),
              .count = taps.count(),
              .form = form} {
    for (Index x = 0; x < taps.count(); ++x) {
      starts_[x] = static_cast<std::int32_t>((taps.first[x] - origin) * channels);
      for (Index t = 0; t < taps.width(); ++t) {
        const Index place = (t / 4 * padded_ + x) * 4 + t % 4;
        const float weight = taps.weights(x)[t];
        if (form == Form::FixedPoint) {
          weights_.data<std::int32_t>()[place] = static_cast<std::int32_t>(weight * kFixedOne);
        } else {
          weights_.data<float>()[place] = weight;
        }
      }
    }
  }

  /// The elements that it may write, which are more than the result has.
  [[nodiscard]] Index room() const {
    return padded_ * task_.channels + kernels::ResampleRow::kGroup;
  }

  void operator()(const void* in, void* out) const {
    kernels::ResampleRow task = task_;
    task.in = in;
    task.starts = starts_.data();
    task.out = out;
    image_kernels().resample_row(task);
  }

 private:
  Index padded_;
  std::vector<std::int32_t> starts_;
  Scratch weights_;
  kernels::ResampleRow task_;
};

}  // namespace redshank::vision
