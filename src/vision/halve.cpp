#include "vision/halve.h"

#include <numeric>

#include "vision/separable.h"

namespace redshank::vision {

Tensor halve_bytes(Call& call, const Image& in, const std::vector<float>& weights,
                   const Border& border, const Tensor& out) {
  const Surround surround = surround_of(call, border, in);
  const Image result =
      call.output(out, in.with_size({ceil_div(in.width, 2), ceil_div(in.height, 2)}));

  const float sum = std::accumulate(weights.begin(), weights.end(), 0.0F);
  const SeparableWeights both{weights, weights, {.scale = 1 / (sum * sum), .ties_up = true}};
  const Index first = 1 - std::ssize(weights) % 2;
  call.for_rows(result.height, in.row_elements() * 2 * std::ssize(weights), [&] {
    return [&, filter = SeparableFilter(in, both, surround, in.type),
            row = Scratch(in.row_bytes())](Index y) mutable {
      filter(2 * y + first, rows_of(in), row.data());
      image_kernels().halve_pixels({row.data<std::uint8_t>() + first * in.channels, in.channels,
                                    result.row<std::uint8_t>(y), result.width});
    };
  });

  const Reach reach = Reach::of(std::ssize(weights));
  const Index start = ceil_div(reach.before - first, 2);
  const auto length = [&](Index side) { return (side + 1 - reach.after - first) / 2 - start; };
  report_valid(border, {start, start, length(in.width), length(in.height)});
  return call.finish();
}

}  // namespace redshank::vision
