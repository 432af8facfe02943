// The activations of recurrent layers.
#pragma once

#include <optional>

#include "kernels/kernels.h"

namespace redshank::compute {

struct GateFunction {
  enum class Kind {
    Affine,
    Elu,
    HardSigmoid,
    LeakyRelu,
    Relu,
    ScaledTanh,
    Sigmoid,
    Softplus,
    Softsign,
    Tanh,
    ThresholdedRelu,
  };

  Kind kind = Kind::Tanh;
  float alpha = 0;
  float beta = 0;

  /// The same function in the vector kernels, if they have it.
  std::optional<kernels::Unary> vectorised{};

  [[nodiscard]] double operator()(double x) const;
};

}  // namespace redshank::compute
