#include "compute/gate_function.h"

#include <algorithm>
#include <cmath>

namespace redshank::compute {

double GateFunction::operator()(double x) const {
  switch (kind) {
    case Kind::Affine: return alpha * x + beta;
    case Kind::Elu: return x < 0 ? alpha * std::expm1(x) : x;
    case Kind::HardSigmoid: return std::clamp(alpha * x + beta, 0.0, 1.0);
    case Kind::LeakyRelu: return x < 0 ? alpha * x : x;
    case Kind::Relu: return std::max(x, 0.0);
    case Kind::ScaledTanh: return alpha * std::tanh(beta * x);
    case Kind::Sigmoid: return 1 / (1 + std::exp(-x));
    case Kind::Softplus: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case Kind::Softsign: return x / (1 + std::abs(x));
    case Kind::ThresholdedRelu: return x < alpha ? 0 : x;
    default: return std::tanh(x);
  }
}

}  // namespace redshank::compute
