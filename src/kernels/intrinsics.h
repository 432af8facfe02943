// The processor's intrinsics, and one spelling for those that AVX2 and AVX-512 share.
#pragma once

#include "kernels/isa.h"

#if defined(__AVX2__)
// g++ 12 warns of the operands that its own AVX-512 intrinsics leave undefined.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

namespace redshank::kernels::REDSHANK_ISA {

template <typename To, typename From>
inline To as(From from) {
  return __builtin_bit_cast(To, from);
}

template <typename T>
inline T read(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof(T));
  return value;
}

template <typename T>
inline void write(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof(T));
}

#ifdef __AVX2__

// REDSHANK_REGISTER is the constraint of a vector in inline assembly.
#ifdef __AVX512F__
#define REDSHANK_AVX(name) _mm512_##name
#define REDSHANK_REGISTER "v"
#else
#define REDSHANK_AVX(name) _mm256_##name
#define REDSHANK_REGISTER "x"
#endif

/// What the intrinsics take for a vector of integers, and for half of one.
using Raw = long long __attribute__((vector_size(kVectorBytes)));
using RawHalf = long long __attribute__((vector_size(kVectorBytes / 2)));

/// Sixteen bytes, in each 128 bits of a vector.
inline Raw broadcast_block(const void* from) {
#ifdef __AVX512F__
  return _mm512_broadcast_i32x4(read<__m128i>(from));
#else
  return _mm256_broadcastsi128_si256(read<__m128i>(from));
#endif
}

#endif

}  // namespace redshank::kernels::REDSHANK_ISA
