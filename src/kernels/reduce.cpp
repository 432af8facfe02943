#include "kernels/fold.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

// A long sum is taken in blocks, so that its rounding error grows with their number and length
// rather than with the product of the two.
constexpr Index kBoxBlock = 128;
constexpr Index kRowBlock = 4096;

template <int Vectors, typename Combine>
[[gnu::always_inline]] inline void reduce_strip(const ReduceBox& args, Combine combine,
                                                Index channel, Index lanes) {
  Vec totals[Vectors];
  REDSHANK_UNROLL
  for (Vec& total : totals) total = splat(Combine::kIdentity);

  const auto add_block = [&](const float* in, Index count) {
    Vec block[Vectors];
    REDSHANK_UNROLL
    for (Index v = 0; v < Vectors; ++v) block[v] = load(in + v * kLanes, lanes);
    for (Index k = 1; k < count; ++k) {
      const float* const pixel = in + k * args.steps[2];
      REDSHANK_UNROLL
      for (Index v = 0; v < Vectors; ++v)
        block[v] = combine(block[v], load(pixel + v * kLanes, lanes));
    }
    REDSHANK_UNROLL
    for (Index v = 0; v < Vectors; ++v) totals[v] = combine(totals[v], block[v]);
  };

  for (Index i = 0; i < args.extents[0]; ++i) {
    for (Index j = 0; j < args.extents[1]; ++j) {
      const float* const line = args.in + i * args.steps[0] + j * args.steps[1] + channel;
      for (Index k = 0; k < args.extents[2]; k += kBoxBlock) {
        add_block(line + k * args.steps[2], smaller(kBoxBlock, args.extents[2] - k));
      }
    }
  }

  REDSHANK_UNROLL
  for (Index v = 0; v < Vectors; ++v) {
    store(args.out + channel + v * kLanes, totals[v] * args.scale, lanes);
  }
}

template <typename Combine>
[[gnu::flatten]] void reduce(const ReduceBox& args, Combine combine) {
  constexpr int kVectors = 4;
  constexpr Index kWidth = Index{kVectors} * kLanes;

  Index done = 0;
  for (; done + kWidth <= args.channels; done += kWidth) {
    reduce_strip<kVectors>(args, combine, done, kLanes);
  }
  for_each_vector(args.channels - done, [&](Index channel, Index lanes) {
    reduce_strip<1>(args, combine, done + channel, lanes);
  });
}

template <typename Combine>
[[gnu::flatten]] void reduce(const ReduceRows& args, Combine combine) {
  for (Index r = 0; r < args.rows; ++r) {
    Vec total = splat(Combine::kIdentity);
    for (Index start = 0; start < args.columns; start += kRowBlock) {
      const float* const in = args.in.data + r * args.in.stride + start;
      total = combine(total, fold(smaller(kRowBlock, args.columns - start), combine,
                                  [&](Index c, auto lanes) { return load(in + c, lanes); }));
    }
    args.out[r] = total[0] * args.scale;
  }
}

template <typename Arguments>
void dispatch(const Arguments& args) {
  switch (args.reduction) {
    case Reduction::Sum: reduce(args, Sum{}); break;
    case Reduction::Max: reduce(args, Max{}); break;
    case Reduction::Min: reduce(args, Min{}); break;
  }
}

}  // namespace

void reduce_box(const ReduceBox& args) { dispatch(args); }
void reduce_rows(const ReduceRows& args) { dispatch(args); }

}  // namespace redshank::kernels::REDSHANK_ISA
