// Transposed convolution, as one ordinary convolution for each phase of the stride.
//
// The output pixels that are a whole number of strides apart are reached by the same few taps. They
// form an image of their own, which those taps compute with no multiplication by zero.
#pragma once

#include <span>
#include <vector>

#include "compute/convolution.h"
#include "compute/copy.h"

namespace redshank::compute {

/// The taps that reach one phase, as a filter.
struct Phase {
  std::array<Index, 3> first_taps;
  Filter filter;
  FilterSource source;
};

/// The phases that any tap reaches. `window` gives the strides and dilations; no filter has data
/// yet.
std::vector<Phase> split_phases(const Window& window, const Filter& filter,
                                const FilterSource& source);

class TransposedConvolution {
 public:
  /// `shape.window` is that of the convolution that this transposes. `output_stride` is the
  /// pixels'.
  TransposedConvolution(const ConvolutionShape& shape, std::span<const Phase> phases,
                        Index output_stride, int threads);

  [[nodiscard]] Index scratch_bytes() const { return image_floats_ * kFloatSize + part_scratch_; }

  /// The epilogue has no residual.
  void operator()(Rows<const float> input, std::span<const Phase> phases, float* output,
                  const Epilogue& epilogue, void* scratch, Crew& crew) const;

 private:
  struct Part {
    std::size_t phase;
    Convolution convolution;
    Copy scatter;
    Index offset;  // of its first pixel in the output
  };

  std::vector<Part> parts_;
  std::optional<Copy> fill_;  // of the pixels that no tap reaches
  Index columns_;
  Index image_floats_;
  Index part_scratch_ = 0;
};

}  // namespace redshank::compute
