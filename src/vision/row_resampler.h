#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "vision/taps.h"

namespace redshank::vision {

/// Taps along a row in the kernel's form. Threads may share it.
class RowResampler {
 public:
  using Form = kernels::ResampleRow::Form;

  /// `origin` is the place of the first pixel that it will be given.
  RowResampler(const Taps& taps, Index channels, Index origin = 0, Form form = Form::Reals)
      : padded_(round_up(taps.count(), kGroup)),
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
  [[nodiscard]] Index room() const { return padded_ * task_.channels + kGroup; }

  /// How many of the first pixels read nothing beyond `bytes` of a row. It is whole groups, and
  /// leaves at least one pixel.
  [[nodiscard]] Index count_within(Index bytes) const {
    const Index element = task_.form == Form::Reals ? sizeof(float) : 1;
    const auto is_within = [&](Index start) {
      return (start + task_.taps * task_.channels) * element + kernels::ResampleRow::kOverread <=
             bytes;
    };
    const auto starts = std::span(starts_).first(task_.count - 1);
    const Index count = std::ranges::partition_point(starts, is_within) - starts.begin();
    return count / kGroup * kGroup;
  }

  /// The first element that a pixel reads.
  [[nodiscard]] Index start_of(Index pixel) const { return starts_[pixel]; }

  /// Writes the pixels of `out` from `first`, which starts a group, up to `end`.
  void operator()(const void* in, void* out, Index first, Index end) const {
    kernels::ResampleRow task = task_;
    task.in = in;
    task.starts = starts_.data() + first;
    task.weights = weights_.data<float>() + first * 4;
    task.out = static_cast<float*>(out) + first * task.channels;
    task.count = end - first;
    image_kernels().resample_row(task);
  }

  void operator()(const void* in, void* out) const { (*this)(in, out, 0, task_.count); }

 private:
  static constexpr Index kGroup = kernels::ResampleRow::kGroup;

  Index padded_;
  std::vector<std::int32_t> starts_;
  Scratch weights_;
  kernels::ResampleRow task_;
};

}  // namespace redshank::vision
