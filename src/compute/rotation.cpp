#include "compute/rotation.h"

#include <algorithm>

namespace redshank::compute {
namespace {

constexpr Index kElementsPerTask = 16384;

/// Pair i is the elements at Step * i and at Step * i + gap.
template <Index Step>
void turn_pairs(const float* __restrict in, const float* __restrict cosines,
                const float* __restrict sines, float* __restrict out, Index pairs, Index gap) {
  for (Index i = 0; i < pairs; ++i) {
    const float x = in[Step * i];
    const float y = in[Step * i + gap];
    out[Step * i] = cosines[i] * x - sines[i] * y;
    out[Step * i + gap] = sines[i] * x + cosines[i] * y;
  }
}

Index table_row(Index position, Index rows) {
  const Index row = position < 0 && position >= -rows ? position + rows : position;
  check_position(row, rows);
  return row;
}

}  // namespace

void Angles::turn(const float* in, float* out, Index width) const {
  if (interleaved) {
    turn_pairs<2>(in, cosines, sines, out, pairs, 1);
  } else {
    turn_pairs<1>(in, cosines, sines, out, pairs, pairs);
  }
  std::copy(in + 2 * pairs, in + width, out + 2 * pairs);
}

void check_position(Index position, Index rows) {
  if (position < 0 || position >= rows) {
    fail(ErrorCode::InvalidArgument, "has the position {}, but angles for only {}.", position,
         rows);
  }
}

void Rotation::operator()(const Operands& operands, Crew& crew) const {
  const Index heads = input.shape[1];
  const Index tokens = input.shape[2];
  const Index width = input.shape[3];

  const auto turn_token = [&](Index token) {
    const Index row =
        operands.positions != nullptr ? table_row(operands.positions[token], table_rows) : token;
    const Angles angles{operands.cosines + row * pairs, operands.sines + row * pairs, pairs,
                        interleaved};
    const auto start = [&](const Layout& layout) {
      return token / tokens * layout.strides[0] + token % tokens * layout.strides[2];
    };

    const float* in = operands.input + start(input);
    float* out = operands.output + start(output);
    for (Index head = 0; head < heads; ++head, in += input.strides[1], out += output.strides[1])
      angles.turn(in, out, width);
  };
  crew.for_ranges(input.shape[0] * tokens, kElementsPerTask / (heads * width),
                  [&](Index first, Index last, int) {
                    for (Index token = first; token < last; ++token) turn_token(token);
                  });
}

}  // namespace redshank::compute
