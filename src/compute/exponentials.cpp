#include "compute/exponentials.h"

#include <algorithm>
#include <cmath>

#include "base/cpu.h"

namespace redshank::compute {
namespace {

using kernels::UnaryKind;

void apply(UnaryKind function, std::span<float> values) {
  active_kernels().map({{function}, {values.data()}, {values.data()}, 1, std::ssize(values)});
}

}  // namespace

void take_exp(std::span<float> values) { apply(UnaryKind::Exp, values); }

void take_exp(std::span<double> values) {
  for (double& x : values) x = std::exp(x);
}

void take_log1p(std::span<float> values) {
  constexpr std::size_t kBlock = 256;
  for (std::size_t first = 0; first < values.size(); first += kBlock) {
    const std::span<float> block = values.subspan(first, std::min(kBlock, values.size() - first));

    // What rounding takes from 1 + x is put back along the logarithm's slope.
    float corrections[kBlock];
    for (std::size_t i = 0; i < block.size(); ++i) {
      const float sum = 1 + block[i];
      corrections[i] = (block[i] - (sum - 1)) / sum;
      block[i] = sum;
    }
    apply(UnaryKind::Log, block);
    for (std::size_t i = 0; i < block.size(); ++i) block[i] += corrections[i];
  }
}

void take_log1p(std::span<double> values) {
  for (double& x : values) x = std::log1p(x);
}

void take_power(std::span<float> values, float exponent) {
  apply(UnaryKind::Log, values);
  for (float& x : values) x *= exponent;
  apply(UnaryKind::Exp, values);
}

void take_power(std::span<double> values, double exponent) {
  for (double& x : values) x = std::pow(x, exponent);
}

}  // namespace redshank::compute
