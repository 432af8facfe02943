// A depthwise convolution with the pointwise ones before and after it, run depth first.
//
// In an inverted residual block, the image between those is several times the size of what goes in
// or comes out, and does not fit in L2. Here each thread takes a band of output lines, and keeps
// only the few wide lines that the window covers, in a ring. The arithmetic is that of the three
// run apart.
#pragma once

#include <optional>

#include "compute/convolution.h"

namespace redshank::compute {

class DepthwiseChain {
 public:
  struct Pointwise {
    PackedMatrix weights;
    Epilogue epilogue;
  };

  struct Operands {
    Rows<const float> input;
    std::optional<Pointwise> expand;
    const Filter& filter;
    Epilogue epilogue;  // without a residual
    std::optional<Pointwise> project;
    Rows<float> output;
    void* scratch;
  };

  /// Whether a wide image of this many floats is too large for the caches, so that the chain pays.
  static bool pays(Index floats);

  /// `shape` is the depthwise convolution's, which is two-dimensional and undilated.
  DepthwiseChain(const ConvolutionShape& shape, int threads);

  [[nodiscard]] Index scratch_bytes() const;
  void operator()(const Operands& operands, Crew& crew) const;

 private:
  [[nodiscard]] Index seat_floats() const;
  void run_band(const Operands& operands, Index image, Span lines, float* scratch) const;

  ConvolutionShape shape_;
  Index ring_line_;  // the floats in one line of the ring
  Index bands_;      // in each image
  int threads_;
};

}  // namespace redshank::compute
