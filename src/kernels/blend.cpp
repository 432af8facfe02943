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

// Lane i is lane places[i] of one vector, or of two that are laid end to end.
#if defined(__AVX512F__)
inline Vec permute(Vec a, Bits places) { return _mm512_permutexvar_ps(as<Raw>(places), a); }
inline Vec permute(Vec a, Vec b, Bits places) {
  return _mm512_permutex2var_ps(a, as<Raw>(places), b);
}
#elif defined(__AVX2__)
inline Vec permute(Vec a, Bits places) { return _mm256_permutevar8x32_ps(a, as<Raw>(places)); }
inline Vec permute(Vec a, Vec b, Bits places) {
  return _mm256_blendv_ps(permute(a, places), permute(b, places), from_bits(places << 28U));
}
#elif defined(__aarch64__)
inline Bytes bytes_of(Bits places) { return as<Bytes>(places * 0x04040404U + 0x03020100U); }
inline Vec permute(Vec a, Bits places) {
  return as<Vec>(vqtbl1q_u8(as<Bytes>(a), bytes_of(places)));
}
inline Vec permute(Vec a, Vec b, Bits places) {
  return as<Vec>(vqtbl2q_u8({{as<Bytes>(a), as<Bytes>(b)}}, bytes_of(places)));
}
#endif

/// Lane i is row[positions[i]].
template <int... Done>
[[gnu::always_inline]] inline Vec pick_each(const float* row, const int32_t* positions) {
  if constexpr (sizeof...(Done) == kLanes) {
    return Vec{row[positions[Done]]...};
  } else {
    return pick_each<Done..., sizeof...(Done)>(row, positions);
  }
}

/// Reads a vector's worth of positions from each of some rows.
template <int Lines>
[[gnu::always_inline]] inline void gather(const Arguments& args, const float* in,
                                          const int32_t* positions, Vec (&values)[Lines]) {
#if defined(__AVX2__) || defined(__aarch64__)
  // Neighbouring outputs mostly read neighbouring inputs, which a load and a permutation can fetch.
  for (int vectors = 1; vectors <= 2; ++vectors) {
    const Index start = smaller(positions[0] - args.origin, args.extent - vectors * kLanes);
    const Bits near = read<Bits>(positions) - static_cast<uint32_t>(start + args.origin);
    if (start < 0 || any(near & static_cast<uint32_t>(-vectors * kLanes))) continue;

    REDSHANK_UNROLL
    for (Index r = 0; r < Lines; ++r) {
      const float* const window = in + r * args.in.stride + start;
      values[r] = vectors == 1 ? permute(load(window), near)
                               : permute(load(window), load(window + kLanes), near);
    }
    return;
  }
#endif

  REDSHANK_UNROLL
  for (Index r = 0; r < Lines; ++r) {
    const float* const row = opaque(in + (r * args.in.stride - args.origin));
    values[r] = pick_each(row, positions);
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
