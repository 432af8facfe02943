// The inputs and attributes of DepthwiseChain, an internal operator.
//
// It has those of the internal Conv that is its depthwise convolution, and adds a pointwise
// convolution before it, after it, or both. The residual belongs to the one after. All weights are
// float32 constants, and the image's size is known.
#pragma once

#include <cstddef>
#include <string_view>

namespace redshank::ops {

struct ChainStage {
  std::size_t weights;
  std::size_t bias;
  std::string_view prefix;  // of its epilogue's attributes
};

inline constexpr ChainStage kExpandStage{4, 5, "expand_"};
inline constexpr ChainStage kProjectStage{6, 7, "project_"};

}  // namespace redshank::ops
