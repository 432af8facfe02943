// Sampling images of any rank at the places that a grid lists.
//
// A block of places is turned into a table of taps, which all the channels then share.
#pragma once

#include "base/crew.h"
#include "base/layout.h"
#include "compute/sampling.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// What lies beyond an image's edges.
enum class Surround { Zeros, Border, Reflection };

struct GridSampling {
  SamplingFilter filter = SamplingFilter::Linear;
  Surround surround = Surround::Zeros;
  bool align_corners = false;  // -1 and 1 are the centres of the edge pixels, not their far sides
};

/// Nearest serves every type, with a float32 or float64 grid. The other filters serve those two and
/// the complex types, with a grid of the same precision.
class GridSample {
 public:
  /// The grid is dense, and so are both images unless they are channels last. Nothing is empty.
  struct Operands {
    ElementType type{};
    ElementType grid_type{};
    Index batch = 1;
    Index channels = 1;
    Extents input{};   // the spatial axes
    Index places = 1;  // in one image's grid

    // From pixel to pixel if the images are channels last, as complex ones must be. Otherwise zero.
    Index input_stride = 0;
    Index output_stride = 0;
  };

  GridSample(const GridSampling& sampling, Operands operands, int threads);

  [[nodiscard]] Index scratch_bytes() const { return seat_bytes() * threads_; }

  void operator()(const void* in, const void* grid, void* out, void* scratch, Crew& crew) const;

 private:
  template <typename Real>
  class Table;

  [[nodiscard]] Index seat_bytes() const;

  GridSampling sampling_;
  Operands operands_;
  int threads_;
  Index pixels_;  // in one input image
  Index taps_ = 1;
  Index block_;  // the places in a table
};

}  // namespace redshank::compute
