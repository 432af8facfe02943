// The arithmetic on bytes that low-bit products need, which is all that differs between processors.
#pragma once

#include "kernels/low_bit.h"
#include "kernels/vec.h"

namespace redshank::kernels::REDSHANK_ISA::low_bit {

using Shorts = int16_t __attribute__((vector_size(kLanes * 4)));
using UnsignedShorts = uint16_t __attribute__((vector_size(kLanes * 4)));

inline constexpr int kGroupVectors = kLargestGroup / kLanes;

template <typename To, typename From>
inline To as(From from) {
  return __builtin_bit_cast(To, from);
}

/// Four bytes, in every lane.
inline Bits splat_bytes(const int8_t* from) {
  uint32_t word = 0;
  __builtin_memcpy(&word, from, sizeof word);
  return word + Bits{};
}

/// A byte for each lane, as a number.
inline Vec load_bytes(const uint8_t* from) {
#ifdef __AVX2__
  return _mm256_cvtepi32_ps(
      _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i_u*>(from))));
#else
  return __builtin_convertvector(Ints{from[0], from[1], from[2], from[3]}, Vec);
#endif
}

/// Stores a group of integers that fit in bytes. With `evens_first`, each eight are stored in the
/// order 0 2 4 6 1 3 5 7, which is how the low and then the high nibbles of a word meet them.
inline void store_bytes(int8_t* to, const Ints (&values)[kGroupVectors], bool evens_first) {
#ifdef __AVX2__
  const auto pair = [&](int i) {
    return _mm256_packs_epi32(as<__m256i>(values[i]), as<__m256i>(values[i + 1]));
  };
  __m256i bytes = _mm256_permutevar8x32_epi32(_mm256_packs_epi16(pair(0), pair(2)),
                                              _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  if (evens_first) {
    const __m128i order = _mm_setr_epi8(0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15);
    bytes = _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(order));
  }
  store(to, as<Vec>(bytes));
#else
  REDSHANK_UNROLL
  for (int i = 0; i < kLargestGroup; ++i) {
    const int place = evens_first ? i / 8 * 8 + i % 2 * 4 + i % 8 / 2 : i;
    to[place] = static_cast<int8_t>(values[i / kLanes][i % kLanes]);
  }
#endif
}

/// The sums of the products of neighbouring signed bytes. None of `x` may be -128, and then no sum
/// leaves 16 bits.
inline Shorts signed_pair_products(Bits codes, Bits x) {
#ifdef __AVX2__
  const auto signs = as<__m256i>(codes);
  return as<Shorts>(
      _mm256_maddubs_epi16(_mm256_abs_epi8(signs), _mm256_sign_epi8(as<__m256i>(x), signs)));
#else
  const auto even = [](Bits v) { return as<Shorts>(as<UnsignedShorts>(v) << 8) >> 8; };
  const auto odd = [](Bits v) { return as<Shorts>(v) >> 8; };
  return even(codes) * even(x) + odd(codes) * odd(x);
#endif
}

/// The same for codes that are less than 128.
inline Shorts pair_products(Bits codes, Bits x) {
#ifdef __AVX2__
  return as<Shorts>(_mm256_maddubs_epi16(as<__m256i>(codes), as<__m256i>(x)));
#else
  return signed_pair_products(codes, x);
#endif
}

/// sum += term. As for floats, this keeps g++ from summing a tree of terms and spilling them.
inline void accumulate(Shorts& sum, Shorts term) {
#if defined(__AVX2__) && !defined(__clang__)
  asm volatile("vpaddw %1, %0, %0" : "+x"(sum) : "x"(term));
#else
  sum += term;
#endif
}

inline void accumulate(Ints& sum, Ints term) {
#if defined(__AVX2__) && !defined(__clang__)
  asm volatile("vpaddd %1, %0, %0" : "+x"(sum) : "x"(term));
#else
  sum += term;
#endif
}

inline Ints add_pairs(Shorts pairs) {
#ifdef __AVX2__
  return as<Ints>(_mm256_madd_epi16(as<__m256i>(pairs), _mm256_set1_epi16(1)));
#else
  return (as<Ints>(as<Bits>(pairs) << 16U) >> 16) + (as<Ints>(pairs) >> 16);
#endif
}

/// For each lane, the exact sum over a group of the products of (code - kCentre) and a signed byte.
/// It takes four of each at a time.
template <int CodeBits>
struct ByteSum;

/// Half a group's products are at most 16 * 15 * 127, so they are summed in 16 bits.
template <>
struct ByteSum<4> {
  static constexpr float kCentre = 0;

  Shorts halves;

  void start(Bits codes, Bits x) { halves = pair_products(codes, x); }
  void add(Bits codes, Bits x) { accumulate(halves, pair_products(codes, x)); }
  [[nodiscard]] Vec total() const { return __builtin_convertvector(add_pairs(halves), Vec); }
};

/// Even two products of unsigned 8-bit codes would saturate, so those are centred.
template <>
struct ByteSum<8> {
  static constexpr float kCentre = 128;

  Ints sum;

  static Ints products(Bits codes, Bits x) {
    return add_pairs(signed_pair_products(codes ^ 0x80808080U, x));
  }

  void start(Bits codes, Bits x) { sum = products(codes, x); }
  void add(Bits codes, Bits x) { accumulate(sum, products(codes, x)); }
  [[nodiscard]] Vec total() const { return __builtin_convertvector(sum, Vec); }
};

}  // namespace redshank::kernels::REDSHANK_ISA::low_bit
