// A thin layer over the compiler's vector extensions.
//
// Contraction is switched off in the build, and fused multiply-adds are written out. That keeps the
// rounding of a formula the same wherever it is inlined.
#pragma once

#include "kernels/isa.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace redshank::kernels::REDSHANK_ISA {

using Vec = float __attribute__((vector_size(kLanes * 4)));
using Bits = uint32_t __attribute__((vector_size(kLanes * 4)));
using Ints = int32_t __attribute__((vector_size(kLanes * 4)));
// NOLINTNEXTLINE(modernize-use-using): clang ignores the alignment in an alias
typedef float UnalignedVec __attribute__((vector_size(kLanes * 4), aligned(1)));

inline constexpr float kInfinity = __builtin_inff();

inline Bits to_bits(Vec v) { return __builtin_bit_cast(Bits, v); }
inline Vec from_bits(Bits bits) { return __builtin_bit_cast(Vec, bits); }

inline Vec splat(float x) { return x - Vec{}; }

/// True in the first `count` lanes.
inline Ints first_lanes(Index count) {
  Ints lane{};
  REDSHANK_UNROLL
  for (int i = 0; i < kLanes; ++i) lane[i] = i;
  return lane < static_cast<int32_t>(count);
}

inline Vec load(const void* from) { return *static_cast<const UnalignedVec*>(from); }
inline void store(void* to, Vec v) { *static_cast<UnalignedVec*>(to) = v; }

/// Reads `count` lanes, at most all of them, and makes the rest zero.
inline Vec load(const float* from, Index count) {
  if (count == kLanes) [[likely]]
    return load(from);
#ifdef __AVX2__
  return _mm256_maskload_ps(from, __builtin_bit_cast(__m256i, first_lanes(count)));
#else
  return Vec{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#endif
}

inline void store(float* to, Vec v, Index count) {
  if (count == kLanes) [[likely]] {
    store(to, v);
    return;
  }
#ifdef __AVX2__
  _mm256_maskstore_ps(to, __builtin_bit_cast(__m256i, first_lanes(count)), v);
#else
  to[0] = v[0];
  if (count > 1) to[1] = v[1];
  if (count > 2) to[2] = v[2];
#endif
}

/// Calls body(offset, lanes) for each vector of `count` elements. Only the last may be partial.
template <typename Body>
[[gnu::always_inline, gnu::flatten]] inline void for_each_vector(Index count, Body body) {
  Index offset = 0;
  for (; offset + kLanes <= count; offset += kLanes) body(offset, Index{kLanes});
  if (offset < count) body(offset, count - offset);
}

/// a * b + c, with one rounding where the processor can.
inline Vec mul_add(Vec a, Vec b, Vec c) {
#ifdef __AVX2__
  return _mm256_fmadd_ps(a, b, c);
#else
  return a * b + c;
#endif
}

inline Vec mul_add(Vec a, float b, Vec c) { return mul_add(a, splat(b), c); }

/// sum += a * b, for inner loops that use nearly every register. Left to itself, g++ hoists loads,
/// picks the forms of the instruction that move the sum, and ends by spilling it.
inline void accumulate(Vec& sum, Vec a, Vec b) {
#if defined(__AVX2__) && !defined(__clang__)
  asm volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
#else
  sum = mul_add(a, b, sum);
#endif
}

/// Gives `value` back, hiding how it was made. This stops the compiler from working out every
/// address of an unrolled loop ahead of time and keeping them all on the stack.
template <typename T>
inline T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

// These two give `x` when either argument is NaN, and are one instruction each.
#ifdef __AVX2__
inline Vec at_least(Vec x, Vec low) { return _mm256_max_ps(low, x); }
inline Vec at_most(Vec x, Vec high) { return _mm256_min_ps(high, x); }
#else
inline Vec at_least(Vec x, Vec low) { return low > x ? low : x; }
inline Vec at_most(Vec x, Vec high) { return high < x ? high : x; }
#endif

inline Vec clamp(Vec x, float low, float high) {
  return at_most(at_least(x, splat(low)), splat(high));
}

inline Ints is_number(Vec x) { return x == x; }  // NOLINT(misc-redundant-expression)

// These two give NaN when either argument is NaN.
inline Vec maximum(Vec a, Vec b) { return is_number(b) ? at_least(a, b) : b; }
inline Vec minimum(Vec a, Vec b) { return is_number(b) ? at_most(a, b) : b; }

inline Vec abs(Vec x) { return from_bits(to_bits(x) & 0x7fffffffU); }

/// `magnitude`, which must not be negative, with the sign of `sign`.
inline Vec with_sign(Vec magnitude, Vec sign) {
  return from_bits(to_bits(magnitude) | (to_bits(sign) & 0x80000000U));
}

inline Vec sqrt(Vec x) {
  REDSHANK_UNROLL
  for (int i = 0; i < kLanes; ++i) x[i] = __builtin_sqrtf(x[i]);
  return x;
}

/// Combines the lanes of `v` pairwise, and gives the result in every lane.
template <typename Combine>
inline Vec across(Vec v, Combine combine) {
#ifdef __AVX2__
  v = combine(v, __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3));
  v = combine(v, __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5));
  return combine(v, __builtin_shufflevector(v, v, 1, 0, 3, 2, 5, 4, 7, 6));
#else
  v = combine(v, __builtin_shufflevector(v, v, 2, 3, 0, 1));
  return combine(v, __builtin_shufflevector(v, v, 1, 0, 3, 2));
#endif
}

inline Vec sum_across(Vec v) {
  return across(v, [](Vec a, Vec b) { return a + b; });
}

/// Transposes a square of vectors in registers.
inline void transpose_square(Vec (&v)[kLanes]) {
#ifdef __AVX2__
  Vec pairs[8];
  Vec quads[8];
  REDSHANK_UNROLL
  for (int i = 0; i < 8; i += 2) {
    pairs[i] = _mm256_unpacklo_ps(v[i], v[i + 1]);
    pairs[i + 1] = _mm256_unpackhi_ps(v[i], v[i + 1]);
  }
  REDSHANK_UNROLL
  for (int i = 0; i < 8; i += 2) {
    const int from = (i & 4) + (i & 2) / 2;
    quads[i] = _mm256_shuffle_ps(pairs[from], pairs[from + 2], 0x44);
    quads[i + 1] = _mm256_shuffle_ps(pairs[from], pairs[from + 2], 0xee);
  }
  REDSHANK_UNROLL
  for (int i = 0; i < 4; ++i) {
    v[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
    v[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
  }
#else
  const Vec low01 = __builtin_shufflevector(v[0], v[1], 0, 4, 1, 5);
  const Vec high01 = __builtin_shufflevector(v[0], v[1], 2, 6, 3, 7);
  const Vec low23 = __builtin_shufflevector(v[2], v[3], 0, 4, 1, 5);
  const Vec high23 = __builtin_shufflevector(v[2], v[3], 2, 6, 3, 7);
  v[0] = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
  v[1] = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
  v[2] = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
  v[3] = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
#endif
}

}  // namespace redshank::kernels::REDSHANK_ISA
