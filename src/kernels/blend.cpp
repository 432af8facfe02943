#include "kernels/vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

using Arguments = Blend<float>;

/// Vectors of output row i, from `column` on.
template <int Vectors>
[[gnu::always_inline]] inline void blend_strip(const Arguments& args, Index i, Index column,
                                               Index lanes) {
  const auto source = [&](Index t) {
    const Index row = args.positions.data[t * args.positions.stride + i] - args.origin;
    return args.in.data + row * args.in.stride + column;
  };

  Vec sums[Vectors] = {};
  if (args.weights.data == nullptr) {
    const float* const in = source(0);
    REDSHANK_UNROLL
    for (Index v = 0; v < Vectors; ++v) sums[v] = load(in + v * kLanes, lanes);
  } else {
    for (Index t = 0; t < args.taps; ++t) {
      const float weight = args.weights.data[t * args.weights.stride + i];
      if (weight == 0) continue;
      const float* const in = source(t);
      REDSHANK_UNROLL
      for (Index v = 0; v < Vectors; ++v)
        sums[v] = mul_add(load(in + v * kLanes, lanes), weight, sums[v]);
    }
  }

  float* const out = args.out.data + i * args.out.stride + column;
  REDSHANK_UNROLL
  for (Index v = 0; v < Vectors; ++v) store(out + v * kLanes, sums[v], lanes);
}

/// Reads a vector's worth of positions from each of some rows.
template <int Lines>
[[gnu::always_inline]] inline void gather(const Arguments& args, const float* in,
                                          const int32_t* positions, Vec (&values)[Lines]) {
#ifdef __AVX2__
  // Neighbouring outputs mostly read neighbouring inputs, which a load and a permutation can fetch.
  const auto picks = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(positions));
  for (int vectors = 1; vectors <= 2; ++vectors) {
    const Index start = smaller(positions[0] - args.origin, args.extent - vectors * kLanes);
    const auto near = __builtin_bit_cast(
        __m256i, __builtin_bit_cast(Bits, picks) - static_cast<uint32_t>(start + args.origin));
    if (start < 0 || _mm256_testz_si256(near, _mm256_set1_epi32(-vectors * kLanes)) == 0) continue;

    const Vec in_second = from_bits(__builtin_bit_cast(Bits, near) << 28U);
    REDSHANK_UNROLL
    for (Index r = 0; r < Lines; ++r) {
      const float* const window = in + r * args.in.stride + start;
      values[r] = _mm256_permutevar8x32_ps(load(window), near);
      if (vectors == 1) continue;
      values[r] = _mm256_blendv_ps(values[r], _mm256_permutevar8x32_ps(load(window + kLanes), near),
                                   in_second);
    }
    return;
  }
#endif

  REDSHANK_UNROLL
  for (Index r = 0; r < Lines; ++r) {
    const float* const row = opaque(in + (r * args.in.stride - args.origin));
    const auto at = [&](int lane) { return row[positions[lane]]; };
#ifdef __AVX2__
    values[r] = Vec{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)};
#else
    values[r] = Vec{at(0), at(1), at(2), at(3)};
#endif
  }
}

/// A vector of outputs, from i on, in each of some rows.
template <int Lines>
[[gnu::always_inline]] inline void blend_block(const Arguments& args, Index row, Index i,
                                               Index lanes) {
  const auto fetch = [&](Index t, Vec(&values)[Lines]) __attribute__((always_inline)) {
    const int32_t* positions = args.positions.data + t * args.positions.stride + i;
    int32_t padded[kLanes];
    if (lanes < kLanes) {
      for (int lane = 0; lane < kLanes; ++lane) padded[lane] = positions[smaller(lane, lanes - 1)];
      positions = padded;
    }
    gather(args, args.in.data + row * args.in.stride, positions, values);
  };

  Vec sums[Lines] = {};
  if (args.weights.data == nullptr) {
    fetch(0, sums);
  } else {
    for (Index t = 0; t < args.taps; ++t) {
      Vec values[Lines];
      fetch(t, values);
      const Vec weights = load(args.weights.data + t * args.weights.stride + i, lanes);
      const auto counted = __builtin_bit_cast(Bits, weights != 0);
      REDSHANK_UNROLL
      for (Index r = 0; r < Lines; ++r)
        sums[r] = mul_add(from_bits(to_bits(values[r]) & counted), weights, sums[r]);
    }
  }

  REDSHANK_UNROLL
  for (Index r = 0; r < Lines; ++r)
    store(args.out.data + (row + r) * args.out.stride + i, sums[r], lanes);
}

template <int Lines>
void blend_lines(const Arguments& shared, Index row) {
  const Arguments args = shared;  // a copy, which no store can be suspected of changing
  if (args.count < kLanes) {
    if (args.count > 0) blend_block<Lines>(args, row, 0, args.count);
    return;
  }

  // The last vector overlaps the one before it.
  for (Index i = 0; i < args.count; i += kLanes)
    blend_block<Lines>(args, row, smaller(i, args.count - kLanes), kLanes);
}

}  // namespace

void blend_rows(const Arguments& args) {
  const Arguments own = args;
  const Index breadth = own.breadth;
  for (Index i = 0; i < own.count; ++i) {
    Index done = 0;
    for (; done + 8 * kLanes <= breadth; done += 8 * kLanes) blend_strip<8>(own, i, done, kLanes);
    if (done + 4 * kLanes <= breadth) {
      blend_strip<4>(own, i, done, kLanes);
      done += 4 * kLanes;
    }
    if (done + 2 * kLanes <= breadth) {
      blend_strip<2>(own, i, done, kLanes);
      done += 2 * kLanes;
    }
    if (breadth >= kLanes) {
      for (; done < breadth; done += kLanes)
        blend_strip<1>(own, i, smaller(done, breadth - kLanes), kLanes);
    } else if (breadth > 0) {
      blend_strip<1>(own, i, 0, breadth);
    }
  }
}

void blend_columns(const Arguments& args) {
  Index row = 0;
  for (; row + 4 <= args.breadth; row += 4) blend_lines<4>(args, row);
  switch (args.breadth - row) {
    case 1: blend_lines<1>(args, row); break;
    case 2: blend_lines<2>(args, row); break;
    case 3: blend_lines<3>(args, row); break;
    default: break;
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
