// Loading weights of each stored type as float32 vectors.
#pragma once

#include "kernels/vec.h"

namespace redshank::kernels::REDSHANK_ISA {

constexpr Index weight_size(WeightType type) { return type == WeightType::Float32 ? 4 : 2; }

/// A 16-bit value for each lane.
using Halves = uint16_t __attribute__((vector_size(kVectorBytes / 2)));

/// Reads a vector of 16-bit values into the low halves of 32-bit lanes.
inline Bits load_halves(const char* from) {
#if defined(__AVX2__)
  return as<Bits>(REDSHANK_AVX(cvtepu16_epi32)(read<RawHalf>(from)));
#elif defined(__ARM_NEON)
  return as<Bits>(vmovl_u16(read<uint16x4_t>(from)));
#else
  return __builtin_convertvector(read<Halves>(from), Bits);
#endif
}

inline Vec load_float16(const char* from) {
#if defined(__AVX2__)
  return REDSHANK_AVX(cvtph_ps)(read<RawHalf>(from));
#elif defined(__aarch64__)
  return vcvt_f32_f16(read<float16x4_t>(from));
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
#ifdef __ARM_NEON
  return as<Vec>(vshll_n_u16(read<uint16x4_t>(from), 16));
#else
  return from_bits(load_halves(from) << 16U);
#endif
}

/// Reads `lanes` weights, and makes the rest zero.
template <WeightType Type>
[[gnu::always_inline]] inline Vec load_weights(const char* from, Index lanes) {
  if (lanes == kLanes) return load_weights<Type>(from);
  const Bytes padded = load_bytes(from, lanes * weight_size(Type));
  return load_weights<Type>(reinterpret_cast<const char*>(&padded));
}

}  // namespace redshank::kernels::REDSHANK_ISA
