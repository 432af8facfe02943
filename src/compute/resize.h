// Resizing an array along any of its axes, in one pass.
//
// The innermost axis that changes makes the rows, and whatever lies within it is a pixel. Input
// rows are resampled as they are needed and kept while they are. An output row is a weighted sum of
// those, so most of the work of enlarging is on whole vectors, whatever the layout.
#pragma once

#include <span>

#include "base/crew.h"
#include "base/layout.h"
#include "compute/sampling.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Nearest serves every type, and the other filters every number type. Integers are interpolated
/// as float64, then rounded and saturated.
class Resize {
 public:
  struct Axis : ResizeAxis {
    Index input_stride = 0;
    Index output_stride = 0;
  };

  /// The most axes that Linear and Cubic can change at once.
  static constexpr int kMostInterpolatedAxes = 4;

  /// `axes` are in memory order, outermost first. None is empty, at least one changes, and those
  /// within the last that does are dense.
  Resize(const Sampling& sampling, ElementType type, std::span<const Axis> axes, int threads);

  [[nodiscard]] Index scratch_bytes() const;

  void operator()(const void* in, void* out, void* scratch, Crew& crew) const;

 private:
  template <typename Sum>
  class Interpolation;
  struct Strip;

  [[nodiscard]] const Axis& row_axis() const { return axes_.back(); }
  [[nodiscard]] Index seat_bytes() const;
  [[nodiscard]] Strip strip(Index task, const Tap* taps) const;

  template <typename T>
  void copy_nearest(Index first, Index last, const Tap* taps, const T* in, T* out) const;

  Sampling sampling_;
  ElementType type_;
  int threads_;
  SmallVector<Axis, 4> axes_;  // down to the row's
  Index pixel_size_ = 1;
  Index rows_ = 1;
  Index strip_pixels_ = 1;  // long rows are cut into strips
  Index sources_ = 1;       // the input rows that an output row reads
  Index tap_count_ = 0;     // of all the axes that change
};

}  // namespace redshank::compute
