// What classical models do to their raw scores.
#pragma once

#include <cstdint>
#include <span>

#include "base/index.h"

namespace redshank::compute {

/// In the order of ONNX's numbers.
enum class ScoreTransform : std::uint8_t {
  None,
  Softmax,
  Logistic,
  SoftmaxZero,  // a softmax over the scores that are not zero
  Probit,
};

/// Transforms rows of `columns` scores, in place. T is float or double.
template <typename T>
void transform_scores(ScoreTransform transform, std::span<T> scores, Index columns);

}  // namespace redshank::compute
