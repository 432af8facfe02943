// Loading weights of each stored type as float32 vectors.
#pragma once

#include "kernels/vec.h"

namespace redshank::kernels::REDSHANK_ISA {

constexpr Index weight_size(WeightType type) { return type == WeightType::Float32 ? 4 : 2; }

/// Reads a vector of 16-bit values into the low halves of 32-bit lanes.
inline Bits load_halves(const char* from) {
#ifdef __AVX2__
  return __builtin_bit_cast(
      Bits, _mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from))));
#else
  using Halves = uint16_t __attribute__((vector_size(kLanes * 2)));
  Halves halves;
  __builtin_memcpy(&halves, from, sizeof halves);
  return __builtin_convertvector(halves, Bits);
#endif
}

inline Vec load_float16(const char* from) {
#ifdef __AVX2__
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from)));
#else
  // Placed in a float32's fields, a float16 is too small by 2^112, subnormal or not.
  const Bits half = load_halves(from);
  const Bits magnitude = (half & 0x7fffU) << 13U;
  const Vec finite = from_bits(magnitude) * 0x1p112F;
  const Vec value = finite >= 65536.0F ? from_bits(magnitude | 0x7f800000U) : finite;
  return with_sign(value, from_bits(half << 16U));
#endif
}

template <WeightType Type>
inline Vec load_weights(const char* from) {
  if constexpr (Type == WeightType::Float32) return load(from);
  if constexpr (Type == WeightType::Float16) return load_float16(from);
  return from_bits(load_halves(from) << 16U);
}

}  // namespace redshank::kernels::REDSHANK_ISA
