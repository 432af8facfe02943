// A thin layer over the compiler's vector extensions.
//
// Contraction is switched off in the build, and fused multiply-adds are written out. That keeps the
// rounding of a formula the same wherever it is inlined.
#pragma once

#include "kernels/intrinsics.h"

namespace redshank::kernels::REDSHANK_ISA {

using Vec = float __attribute__((vector_size(kVectorBytes)));
using Bits = uint32_t __attribute__((vector_size(kVectorBytes)));
using Ints = int32_t __attribute__((vector_size(kVectorBytes)));
using Bytes = uint8_t __attribute__((vector_size(kVectorBytes)));
// NOLINTNEXTLINE(modernize-use-using): clang ignores the alignment in an alias
typedef float UnalignedVec __attribute__((vector_size(kVectorBytes), aligned(1)));

template <typename T, Index Size = kVectorBytes>
struct VectorType {
  // NOLINTNEXTLINE(modernize-use-using): g++ ignores the size in a dependent alias
  typedef T Type __attribute__((vector_size(Size)));
};

template <typename T>
using VectorOf = typename VectorType<T>::Type;

template <typename T>
inline constexpr Index kLanesOf = kVectorBytes / Index{sizeof(T)};

template <typename T>
inline VectorOf<T> filled(T value) {
  return value - VectorOf<T>{};
}

inline constexpr float kInfinity = __builtin_inff();

/// A small number's sum with this has no fraction, and has the number in its low bits.
inline constexpr float kRounder = 0x1.8p23F;

inline Bits to_bits(Vec v) { return as<Bits>(v); }
inline Vec from_bits(Bits bits) { return as<Vec>(bits); }
inline Vec to_reals(Ints v) { return __builtin_convertvector(v, Vec); }

/// Element i of the result is element Pick::at(i) of `a` and `b`, laid end to end.
template <typename Pick, int... Done, typename V>
[[gnu::always_inline]] inline V shuffle(V a, V b) {
  if constexpr (sizeof...(Done) * sizeof(a[0]) == sizeof(V)) {
    return __builtin_shufflevector(a, b, Pick::at(Done)...);
  } else {
    return shuffle<Pick, Done..., sizeof...(Done)>(a, b);
  }
}

/// Picks the same four lanes from every 128 bits, where 4 to 7 are those of `b`.
template <int... Lanes>
struct InBlocks {
  static constexpr int at(int i) {
    constexpr int kPicks[] = {Lanes...};
    return i / 4 * 4 + kPicks[i % 4] % 4 + kPicks[i % 4] / 4 * kLanes;
  }
};

/// Exchanges neighbouring runs of `Run` elements.
template <int Run>
struct Exchanged {
  static constexpr int at(int i) { return i ^ Run; }
};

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

#ifdef __AVX512F__
/// The first `count` bits, from one to all.
inline uint64_t first_bits(Index count) { return ~uint64_t{0} >> (64 - count); }
#endif

/// Reads `count` lanes, from one to all, and makes the rest zero.
inline Vec load(const float* from, Index count) {
  if (count == kLanes) [[likely]]
    return load(from);
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_ps(first_bits(count), from);
#elif defined(__AVX2__)
  return _mm256_maskload_ps(from, as<Raw>(first_lanes(count)));
#else
  return Vec{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#endif
}

inline void store(float* to, Vec v, Index count) {
  if (count == kLanes) [[likely]] {
    store(to, v);
    return;
  }
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, first_bits(count), v);
#elif defined(__AVX2__)
  _mm256_maskstore_ps(to, as<Raw>(first_lanes(count)), v);
#else
  to[0] = v[0];
  if (count > 1) to[1] = v[1];
  if (count > 2) to[2] = v[2];
#endif
}

/// Reads `count` bytes, from one to a vector's, and makes the rest zero.
inline Bytes load_bytes(const void* from, Index count) {
#ifdef __AVX512F__
  return as<Bytes>(_mm512_maskz_loadu_epi8(first_bits(count), from));
#else
  Bytes bytes{};
  __builtin_memcpy(&bytes, from, static_cast<size_t>(smaller(count, kVectorBytes)));
  return bytes;
#endif
}

/// Writes the first `count` bytes of a vector of any size, from one to all.
template <typename V>
inline void store_bytes(void* to, V v, Index count) {
#ifdef __AVX512F__
  if constexpr (sizeof v == kVectorBytes) {
    _mm512_mask_storeu_epi8(to, first_bits(count), as<Raw>(v));
  } else {
    _mm256_mask_storeu_epi8(to, first_bits(count), as<RawHalf>(v));
  }
#else
  __builtin_memcpy(to, &v, static_cast<size_t>(smaller(count, sizeof v)));
#endif
}

/// A byte in each lane.
inline Bits spread_bytes(const uint8_t* from) {
#if defined(__AVX512F__)
  return as<Bits>(_mm512_cvtepu8_epi32(read<__m128i>(from)));
#elif defined(__AVX2__)
  return as<Bits>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(read<int64_t>(from))));
#else
  const auto doubled = [](Bytes v) {
    return __builtin_shufflevector(v, Bytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7,
                                   23);
  };
  return as<Bits>(doubled(doubled(as<Bytes>(Bits{read<uint32_t>(from)}))));
#endif
}

#ifdef __AVX2__
/// Undoes the order in which packs leave four vectors' bytes, as they work within 128 bits.
inline Bytes after_packs(Raw bytes) {
  struct Gathered {
    static constexpr int at(int i) { return i % (kLanes / 4) * 4 + i / (kLanes / 4); }
  };
  return as<Bytes>(shuffle<Gathered>(as<Bits>(bytes), Bits{}));
}
#endif

/// The lanes of four vectors, which are all below 256.
inline Bytes narrow_to_bytes(Bits a, Bits b, Bits c, Bits d) {
#ifdef __AVX2__
  const auto halves = [](Bits low, Bits high) {
    return REDSHANK_AVX(packs_epi32)(as<Raw>(low), as<Raw>(high));
  };
  return after_packs(REDSHANK_AVX(packus_epi16)(halves(a, b), halves(c, d)));
#else
  const auto even = [](auto low, auto high) {
    return __builtin_shufflevector(as<Bytes>(low), as<Bytes>(high), 0, 2, 4, 6, 8, 10, 12, 14, 16,
                                   18, 20, 22, 24, 26, 28, 30);
  };
  return even(even(a, b), even(c, d));
#endif
}

/// Writes an aligned vector, past the caches if the processor can. end_streams() must follow.
inline void store_past_caches(void* to, Vec v) {
#ifdef __AVX2__
  REDSHANK_AVX(stream_ps)(static_cast<float*>(to), v);
#else
  store(to, v);
#endif
}

inline void end_streams() {
#ifdef __AVX2__
  _mm_sfence();
#endif
}

/// Whether any bit is set.
template <typename V>
inline bool any(V v) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask(as<Raw>(v), as<Raw>(v)) != 0;
#elif defined(__AVX2__)
  return _mm256_testz_si256(as<Raw>(v), as<Raw>(v)) == 0;
#else
  const auto words = as<Bits>(v);
  return ((words[0] | words[1]) | (words[2] | words[3])) != 0;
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
#if defined(__AVX2__)
  return REDSHANK_AVX(fmadd_ps)(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;  // not Armv7's instruction for it, which flushes subnormals
#endif
}

inline Vec mul_add(Vec a, float b, Vec c) { return mul_add(a, splat(b), c); }

/// sum += a * b, for inner loops that use nearly every register. Left to itself, g++ hoists loads,
/// picks the forms of the instruction that move the sum, and ends by spilling it.
inline void accumulate(Vec& sum, Vec a, Vec b) {
#if defined(__AVX2__) && !defined(__clang__)
  asm volatile("vfmadd231ps %2, %1, %0"
               : "+" REDSHANK_REGISTER(sum)
               : REDSHANK_REGISTER(a), REDSHANK_REGISTER(b));
#elif defined(__SSE2__) && !defined(__clang__)
  Vec value = sum;  // an operand that is a reference would keep the whole tile in memory
  asm volatile("addps %1, %0" : "+x"(value) : "x"(a * b));
  sum = value;
#elif defined(__ARM_NEON) && !defined(__aarch64__)
  sum = vmlaq_f32(sum, a, b);
#else
  sum = mul_add(a, b, sum);
#endif
}

#ifdef __ARM_NEON
/// sum += a[Lane] * b, with no instruction spent on a broadcast.
template <int Lane>
inline void accumulate_lane(Vec& sum, Vec a, Vec b) {
#ifdef __aarch64__
  Vec value = sum;  // an operand that is a reference would keep the whole tile in memory
  asm volatile("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(value) : "w"(b), "w"(a), "i"(Lane));
  sum = value;
#else
  sum = vmlaq_lane_f32(sum, b, Lane < 2 ? vget_low_f32(a) : vget_high_f32(a), Lane % 2);
#endif
}
#endif

/// Gives `value` back, hiding how it was made. This stops the compiler from working out every
/// address of an unrolled loop ahead of time and keeping them all on the stack.
template <typename T>
inline T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Has the compiler read again what it needs from memory, where it would keep it and spill.
inline void forget_loads() { asm volatile("" ::: "memory"); }

template <typename V>
inline V lesser(V a, V b) {
  return b < a ? b : a;
}

template <typename V>
inline V greater(V a, V b) {
  return b > a ? b : a;
}

// These two give `x` when either argument is NaN.
#ifdef __AVX2__
inline Vec at_least(Vec x, Vec low) { return REDSHANK_AVX(max_ps)(low, x); }
inline Vec at_most(Vec x, Vec high) { return REDSHANK_AVX(min_ps)(high, x); }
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

/// Combines the lanes of `v` pairwise, and gives the result in every lane. Lanes that are less than
/// `Nearest` apart are kept apart.
template <int Nearest = 1, int Run = kLanes / 2, typename Combine>
inline Vec across(Vec v, Combine combine) {
  if constexpr (Run < Nearest) {
    return v;
  } else {
    return across<Nearest, Run / 2>(combine(v, shuffle<Exchanged<Run>>(v, v)), combine);
  }
}

inline Vec sum_across(Vec v) {
  return across(v, [](Vec a, Vec b) { return a + b; });
}

/// The even runs of `Run` lanes from both vectors in turn, or else the odd ones.
template <int Run, bool Odd>
struct Alternating {
  static constexpr int at(int i) { return (i & ~Run) + (Odd ? Run : 0) + (i & Run) / Run * kLanes; }
};

/// Transposes a square of vectors in registers: first each square of four lanes, since shuffles
/// within 128 bits are the cheapest, and then ever larger squares of those.
template <int Run = 1>
inline void transpose_square(Vec (&v)[kLanes]) {
  if constexpr (Run == 1) {
    REDSHANK_UNROLL
    for (int i = 0; i < kLanes; i += 4) {
      const Vec low01 = shuffle<InBlocks<0, 4, 1, 5>>(v[i], v[i + 1]);
      const Vec high01 = shuffle<InBlocks<2, 6, 3, 7>>(v[i], v[i + 1]);
      const Vec low23 = shuffle<InBlocks<0, 4, 1, 5>>(v[i + 2], v[i + 3]);
      const Vec high23 = shuffle<InBlocks<2, 6, 3, 7>>(v[i + 2], v[i + 3]);
      v[i] = shuffle<InBlocks<0, 1, 4, 5>>(low01, low23);
      v[i + 1] = shuffle<InBlocks<2, 3, 6, 7>>(low01, low23);
      v[i + 2] = shuffle<InBlocks<0, 1, 4, 5>>(high01, high23);
      v[i + 3] = shuffle<InBlocks<2, 3, 6, 7>>(high01, high23);
    }
    transpose_square<4>(v);
  } else if constexpr (Run < kLanes) {
    REDSHANK_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      if ((i & Run) != 0) continue;
      const Vec even = shuffle<Alternating<Run, false>>(v[i], v[i + Run]);
      v[i + Run] = shuffle<Alternating<Run, true>>(v[i], v[i + Run]);
      v[i] = even;
    }
    transpose_square<2 * Run>(v);
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
