// A depthwise convolution over time, which carries the end of its input from one call to the next.
#pragma once

#include "base/crew.h"

namespace redshank::compute {

/// Every operand is dense, with a row for each channel and, but for the weights, for each member.
struct CausalConvolution {
  struct Operands {
    const float* input;
    const float* weights;
    const float* bias;  // or null
    const float* past;  // or null, for zeros
    float* output;
    float* present;
  };

  Index batch;
  Index channels;
  Index length;
  Index taps;
  Index dilation;
  bool swish;

  /// The length of a row of the past and of the present.
  [[nodiscard]] Index history() const { return (taps - 1) * dilation; }

  void operator()(const Operands& operands, Crew& crew) const;
};

}  // namespace redshank::compute
