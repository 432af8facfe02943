#include "kernels/vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// Takes the dot products of the first `count` of a square's rows, and stores them as one vector.
[[gnu::always_inline]] inline void dot_square(const MatrixVector& args, Index row, Index count) {
  const float* const first = args.matrix.data + row * args.matrix.stride;
  Vec sums[kLanes] = {};
  for_each_vector(args.columns, [&](Index c, Index lanes) {
    const Vec x = load(args.vector + c, lanes);
    REDSHANK_UNROLL
    for (int r = 0; r < kLanes; ++r) {
      if (r < count) sums[r] = mul_add(load(first + r * args.matrix.stride + c, lanes), x, sums[r]);
    }
  });

  transpose_square(sums);
  REDSHANK_UNROLL
  for (int lane = 1; lane < kLanes; ++lane) sums[0] += sums[lane];
  store(args.out + row, sums[0], count);
}

template <int Vectors>
[[gnu::always_inline]] inline void combine_strip(const MatrixVector& args, Index column,
                                                 Index lanes) {
  Vec sums[Vectors] = {};
  for (Index r = 0; r < args.rows; ++r) {
    const float* const row = args.matrix.data + r * args.matrix.stride + column;
    const Vec x = splat(args.vector[r]);
    REDSHANK_UNROLL
    for (Index v = 0; v < Vectors; ++v)
      sums[v] = mul_add(load(row + v * kLanes, lanes), x, sums[v]);
  }
  REDSHANK_UNROLL
  for (Index v = 0; v < Vectors; ++v) store(args.out + column + v * kLanes, sums[v], lanes);
}

}  // namespace

void dot_rows(const MatrixVector& args) {
  for_each_vector(args.rows, [&](Index row, Index count) { dot_square(args, row, count); });
}

void combine_rows(const MatrixVector& args) {
  constexpr int kVectors = 8;  // enough sums to hide a multiply-add's latency
  constexpr Index kWidth = Index{kVectors} * kLanes;

  Index done = 0;
  for (; done + kWidth <= args.columns; done += kWidth) combine_strip<kVectors>(args, done, kLanes);
  for_each_vector(args.columns - done,
                  [&](Index column, Index lanes) { combine_strip<1>(args, done + column, lanes); });
}

}  // namespace redshank::kernels::REDSHANK_ISA
