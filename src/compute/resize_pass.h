// Resizing one or two axes of an array.
//
// The inner axis that changes runs across an image, the outer one runs down it, and whatever lies
// within them is a pixel. The output is cut into tiles that fit in L2, and each is resampled in one
// direction and then the other, in the order that costs less. Resampling down works on whole
// vectors in any layout.
#pragma once

#include <span>
#include <vector>

#include "base/crew.h"
#include "base/element_types.h"
#include "base/layout.h"
#include "compute/blend.h"
#include "compute/sampling.h"
#include "compute/span.h"

namespace redshank::compute {

class ResizePass {
 public:
  struct Axis : ResizeAxis {
    Index input_stride = 0;
    Index output_stride = 0;
  };

  /// The type in which elements of `type` are resampled.
  static ElementType working_type(SamplingFilter filter, ElementType type);

  /// `axes` are in memory order, outermost first. None is empty, and one or two change. The two
  /// types have one working type.
  ResizePass(const Sampling& sampling, ElementType from, ElementType to,
             std::span<const Axis> axes);

  /// The scratch that each seat needs.
  [[nodiscard]] Index seat_bytes() const;

  void operator()(const void* in, void* out, void* scratch, Crew& crew) const;

 private:
  /// A tile's side: some outputs, and the inputs that they read.
  struct Side {
    Span outputs;
    Span inputs;
  };

  struct Direction {
    Axis axis{};
    Taps taps{};                         // none for an axis that does not change
    std::vector<float> float_weights{};  // in place of those of the taps, to work in float32
    std::vector<Side> sides{};
    Index most_inputs = 0;  // of any side

    /// Cuts the axis into sides of about `length` inputs or outputs, whichever are more.
    void cut(Index length);

    /// The arguments for one side, without operands. Each tap is `spread` entries wide.
    template <typename T>
    [[nodiscard]] Blend<T> blend(const Side& side, Index spread) const;
  };

  template <typename T>
  class Tiles;

  void assign_axes(std::span<const Axis> axes);
  void choose_order();
  void spread_taps();

  SamplingFilter filter_;
  ElementType from_;
  ElementType to_;
  ElementType working_;
  SmallVector<Axis> planes_;  // the other axes, which do not change, innermost first
  Direction down_;
  Direction across_;
  Index pixel_size_ = 1;
  bool by_element_ = false;  // pixels are small, so vectors run across the image
  bool down_first_ = false;
  std::vector<std::uint8_t> rows_read_;  // a flag for each input row, if they are resampled

  // The sizes of a seat's tiles: the converted input, the halfway one, and the unconverted output.
  Index input_tile_ = 0;
  Index halfway_tile_ = 0;
  Index output_tile_ = 0;
};

}  // namespace redshank::compute
