// Resizing an array along any of its axes.
//
// Every filter is separable, so the axes that change are taken two at a time. An image needs one
// such pass. For more axes, the passes that shrink the array go first.
#pragma once

#include <span>
#include <vector>

#include "compute/copy.h"
#include "compute/resize_pass.h"

namespace redshank::compute {

/// Nearest serves every type, and the other filters bool and the real and complex numbers. Integers
/// are interpolated as floating-point numbers, then rounded and saturated.
class Resize {
 public:
  using Axis = ResizePass::Axis;

  /// `axes` are in memory order, outermost first. None is empty, at least one changes, and those
  /// within the last that does are dense. `outside` is the element that CropAndResize gives beyond
  /// the input.
  Resize(const Sampling& sampling, ElementType type, std::span<const Axis> axes,
         WidestElement outside, int threads);

  [[nodiscard]] Index scratch_bytes() const;

  void operator()(const void* in, void* out, void* scratch, Crew& crew) const;

 private:
  /// A slab of the output that lies beyond the input.
  struct Margin {
    Index offset;  // in bytes
    Copy fill;
  };

  void plan_passes(const Sampling& sampling, ElementType type, std::span<const Axis> axes);
  void plan_margins(Index element_size, std::span<const Axis> axes);

  std::vector<ResizePass> passes_;
  std::vector<Margin> margins_;
  WidestElement outside_;
  int threads_;
  Index between_bytes_ = 0;  // of each of the two arrays that passes hand on
};

}  // namespace redshank::compute
