// Convolution of an image with very few channels, such as a network's first layer.
//
// One tap of three channels is too short a run for the GEMM kernel. So the image, which usually
// needs rearranging to channels-last anyway, is copied with its left and right padding in place. A
// whole row of the window is then one contiguous run.
#pragma once

#include "compute/convolution.h"
#include "compute/copy.h"

namespace redshank::compute {

class ThinConvolution {
 public:
  static bool suits(const ConvolutionShape& shape);

  /// `input` is any layout of (batch, channels, spatial...).
  ThinConvolution(const ConvolutionShape& shape, const Layout& input, int threads);

  [[nodiscard]] Index scratch_bytes() const {
    return padded_floats_ * kFloatSize + folded_.scratch_bytes();
  }

  /// The filter has the direct form. The input's stride is not used.
  void operator()(const ConvolutionOperands& operands, Crew& crew) const;

 private:
  WindowAxis width_;
  Index channels_;
  Index line_floats_;
  Index lines_;
  Index padded_floats_;
  Copy copy_;
  DirectConvolution folded_;
};

}  // namespace redshank::compute
