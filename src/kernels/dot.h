// Sums of products of neighbouring small integers, which the integer and low-bit products share.
//
// Operands of every width travel as Bits, which also makes sums wrap. Were their types to change
// from one operation to the next, g++ would add moves to the inner loops.
#pragma once

#include "kernels/vec.h"

#if defined(__AVX512VNNI__)
#define REDSHANK_VNNI ""
#elif defined(__AVXVNNI__)
#define REDSHANK_VNNI "%{vex%} "  // or the assembler picks AVX-512's encoding
#endif

namespace redshank::kernels::REDSHANK_ISA {

using Shorts = int16_t __attribute__((vector_size(kVectorBytes)));

inline Bits broadcast_word(const void* from) { return Bits{} + read<uint32_t>(from); }

// multiply_shorts    Each lane's sum of two products of signed 16-bit numbers.
// multiply_bytes     Each lane's four products of unsigned with signed bytes, as a *partial*. With
//                    AVX that is two 16-bit sums of two products each, and they saturate.
// add_partials       Their sum, as a partial.
// sum_of_partial     A partial's 32-bit sum.
// add_to             sum += term.
// add_byte_products  sum += the same four products, exactly. AVX has it only with VNNI.

#ifdef __AVX2__

// The inner loops keep every vector pipe busy only in the order in which they are written, which
// compilers would change. Offered memory for an operand, clang always takes it.
#ifdef __clang__
#define REDSHANK_OPERAND REDSHANK_REGISTER
#else
#define REDSHANK_OPERAND REDSHANK_REGISTER "m"
#endif

#define REDSHANK_IN_ORDER(name, instruction)                   \
  inline Bits name(Bits a, Bits b) {                           \
    Bits result;                                               \
    asm volatile(instruction " %2, %1, %0"                     \
                 : "=" REDSHANK_REGISTER(result)               \
                 : REDSHANK_REGISTER(a), REDSHANK_OPERAND(b)); \
    return result;                                             \
  }
REDSHANK_IN_ORDER(multiply_shorts, "vpmaddwd")
REDSHANK_IN_ORDER(multiply_bytes, "vpmaddubsw")
REDSHANK_IN_ORDER(add_partials, "vpaddw")
#undef REDSHANK_IN_ORDER
#undef REDSHANK_OPERAND

inline void add_to(Bits& sum, Bits term) {
  Bits value = sum;  // an operand that is a reference would keep the whole tile in memory
  asm volatile("vpaddd %1, %0, %0" : "+" REDSHANK_REGISTER(value) : REDSHANK_REGISTER(term));
  sum = value;
}

inline Bits sum_of_partial(Bits partial) { return multiply_shorts(partial, Bits{} + 0x10001U); }

#ifdef REDSHANK_VNNI
#define REDSHANK_ACCUMULATING(name, instruction)                \
  inline void name(Bits& sum, Bits a, Bits b) {                 \
    Bits value = sum;                                           \
    asm volatile(REDSHANK_VNNI instruction " %2, %1, %0"        \
                 : "+" REDSHANK_REGISTER(value)                 \
                 : REDSHANK_REGISTER(a), REDSHANK_REGISTER(b)); \
    sum = value;                                                \
  }
REDSHANK_ACCUMULATING(add_byte_products, "vpdpbusd")
REDSHANK_ACCUMULATING(add_short_products, "vpdpwssd")
#undef REDSHANK_ACCUMULATING
#endif

#else

inline Bits multiply_shorts(Bits a, Bits b) {
#if defined(__SSE2__)
  return as<Bits>(_mm_madd_epi16(as<__m128i>(a), as<__m128i>(b)));
#elif defined(__aarch64__)
  const auto x = as<Shorts>(a);
  const auto y = as<Shorts>(b);
  return as<Bits>(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
#else
  const auto high = [](Bits x) { return as<Bits>(as<Ints>(x) >> 16); };
  return high(a << 16) * high(b << 16) + high(a) * high(b);
#endif
}

inline Bits multiply_bytes(Bits x, Bits weights) {
  const auto high = [](Bits bytes) { return as<Bits>(as<Shorts>(bytes) >> 8); };
  return multiply_shorts(x & 0xff00ffU, high(weights << 8)) +
         multiply_shorts((x >> 8) & 0xff00ffU, high(weights));
}

inline Bits sum_of_partial(Bits partial) { return partial; }
inline void add_to(Bits& sum, Bits term) { sum += term; }
inline void add_byte_products(Bits& sum, Bits a, Bits b) { sum += multiply_bytes(a, b); }

#endif

/// The same as add_to(multiply_shorts()), for each vector of a panel.
inline void add_short_products(Bits (&sums)[2], const Bits (&a)[2], const Bits (&b)[2]) {
#ifdef REDSHANK_VNNI
  add_short_products(sums[0], a[0], b[0]);
  add_short_products(sums[1], a[1], b[1]);
#else
  const Bits left = multiply_shorts(a[0], b[0]);
  const Bits right = multiply_shorts(a[1], b[1]);
  add_to(sums[0], left);
  add_to(sums[1], right);
#endif
}

/// sum += each lane's four unsigned bytes.
inline void add_bytes(Bits& sum, Bits bytes) {
  const Bits ones = Bits{} + 0x01010101U;
#if defined(__ARM_FEATURE_DOTPROD)
  sum = vdotq_u32(sum, as<Bytes>(bytes), as<Bytes>(ones));
#elif defined(REDSHANK_VNNI)
  add_byte_products(sum, bytes, ones);
#else
  sum += sum_of_partial(multiply_bytes(bytes, ones));
#endif
}

#ifdef __aarch64__

// A 2x2 matrix of sums is half of two vectors that hold a row each. These two exchange the forms.
inline Bits low_halves(Bits a, Bits b) { return shuffle<InBlocks<0, 1, 4, 5>>(a, b); }
inline Bits high_halves(Bits a, Bits b) { return shuffle<InBlocks<2, 3, 6, 7>>(a, b); }

inline void exchange_halves(Bits& a, Bits& b) {
  const Bits low = low_halves(a, b);
  b = high_halves(a, b);
  a = low;
}

/// sum = instruction(sum, a, b), in the order in which it is written. `Lane` is its operand 3.
#define REDSHANK_ACCUMULATING(name, instruction)                         \
  template <int Lane = 0>                                                \
  inline void name(Bits& sum, Bits a, Bits b) {                          \
    Bits value = sum;                                                    \
    asm volatile(instruction : "+w"(value) : "w"(a), "w"(b), "i"(Lane)); \
    sum = value;                                                         \
  }

// Each lane's four bytes of `a`, times those of one lane of `b`.
REDSHANK_ACCUMULATING(add_unsigned_dots, "udot %0.4s, %1.16b, %2.4b[%3]")
REDSHANK_ACCUMULATING(add_signed_dots, "sdot %0.4s, %1.16b, %2.4b[%3]")

// The 2x2 product of two rows of eight bytes in `a` with two columns of eight in `b`. In the mixed
// one, the rows are unsigned.
REDSHANK_ACCUMULATING(add_mixed_matrices, "usmmla %0.4s, %1.16b, %2.16b")
REDSHANK_ACCUMULATING(add_signed_matrices, "smmla %0.4s, %1.16b, %2.16b")
#undef REDSHANK_ACCUMULATING

#endif

}  // namespace redshank::kernels::REDSHANK_ISA
