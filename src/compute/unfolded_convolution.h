// Convolution of row-major images of float32 or float64, with any number of spatial axes.
//
// What the taps read for a block of output pixels is unfolded into a matrix, which stays in cache
// while the weights multiply it. This serves whatever the algorithms of convolution.h do not.
#pragma once

#include <functional>

#include "compute/matmul.h"

namespace redshank::compute {

class UnfoldedConvolution {
 public:
  struct Shape {
    /// The weights are dense: row-major or, if `transposed`, with their first two axes swapped.
    Shape(ElementType element_type, Index group_count, const Layout& weights, bool transposed,
          const Extents& output);

    ElementType type;
    Index batch;
    Index groups;
    Index outputs;  // of each group
    Index depth;    // the channels of a group, times the taps
    Index pixels;   // of an output image

    // A group's weights are a matrix of outputs by depth, whose rows are contiguous.
    Index group_stride;
    Index output_stride;

    [[nodiscard]] double flops() const;
  };

  /// Writes the dense matrix of depth by pixels for one group of one image.
  using Unfold = std::function<void(Index image, Index group, Span pixels, void* matrix)>;

  UnfoldedConvolution(const Shape& shape, int threads);

  [[nodiscard]] Index scratch_bytes() const { return checked_multiply(threads_, seat_bytes_); }

  /// `bias` may be null.
  void operator()(const Unfold& unfold, const void* weights, const void* bias, void* output,
                  void* scratch, Crew& crew) const;

 private:
  [[nodiscard]] BatchedMatMul product(Index pixels) const;

  Shape shape_;
  Index matrix_bytes_;
  Index seat_bytes_;
  int threads_;
};

}  // namespace redshank::compute
