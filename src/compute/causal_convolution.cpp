#include "compute/causal_convolution.h"

#include <algorithm>

#include "base/cpu.h"
#include "kernels/kernels.h"

namespace redshank::compute {
namespace {

constexpr Index kElementsPerTask = 8192;

void add_scaled(const float* in, float weight, float* out, Index count) {
  for (Index i = 0; i < count; ++i) out[i] += weight * in[i];
}

}  // namespace

void CausalConvolution::operator()(const Operands& operands, Crew& crew) const {
  const Index kept = history();

  const auto run_row = [&](Index row, Index channel) {
    const float* const input = operands.input + row * length;
    float* const output = operands.output + row * length;
    float* const state = operands.present + row * kept;
    if (operands.past == nullptr) std::fill_n(state, kept, 0.0F);
    const float* const past = operands.past != nullptr ? operands.past + row * kept : state;

    std::fill_n(output, length, operands.bias != nullptr ? operands.bias[channel] : 0);
    for (Index tap = 0; tap < taps; ++tap) {
      const float weight = operands.weights[channel * taps + tap];
      const Index lag = kept - tap * dilation;
      const Index from_past = std::min(lag, length);
      add_scaled(past + kept - lag, weight, output, from_past);
      add_scaled(input, weight, output + from_past, length - from_past);
    }

    const Index fresh = std::min(length, kept);
    if (past != state) std::copy(past + fresh, past + kept, state);
    std::copy_n(input + length - fresh, fresh, state + kept - fresh);
  };

  crew.for_ranges(
      batch * channels, kElementsPerTask / (length + kept), [&](Index first, Index last, int) {
        for (Index row = first; row < last; ++row) run_row(row, row % channels);
        if (!swish) return;
        float* const output = operands.output + first * length;
        active_kernels().map(
            {{kernels::UnaryKind::Swish, 1}, {output}, {output}, 1, (last - first) * length});
      });
}

}  // namespace redshank::compute
