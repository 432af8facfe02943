// The vector operations of the integer products. All that differs between instruction sets is here.
//
// Operands of every width travel as Bits, which also makes sums wrap. Were their types to change
// from one operation to the next, g++ would add moves to the inner loops.
#pragma once

#include "kernels/integer.h"
#include "kernels/vec.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace redshank::kernels::REDSHANK_ISA {

REDSHANK_INTEGER_KERNELS(REDSHANK_DECLARE_KERNEL)

// Four rows by two vectors fills 8 of x86's 16 registers. That leaves four for two steps' weights,
// and four for products on their way to a sum.
inline constexpr int kIntegerTileRows = 4;
static_assert(kPanelVectors == 2);

// These have an element for each column of a panel.
using PanelShorts = int16_t __attribute__((vector_size(kPanelWidth * 2)));
using PanelBytes = uint8_t __attribute__((vector_size(kPanelWidth)));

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

inline Bits broadcast_word(const void* from) { return Bits{} + read<uint32_t>(from); }

/// What to combine an activation with, by exclusive or, to make it unsigned.
constexpr uint8_t sign_flip(bool is_signed) { return is_signed ? 0x80 : 0; }

// multiply_shorts  Each lane's sum of two products of signed 16-bit numbers.
// multiply_bytes   Each lane's four products of unsigned with signed bytes, as a *partial*. On AVX2
//                  that is two 16-bit sums of two products each, and they saturate.
// add_partials     Their sum, as a partial.
// sum_of_partial   A partial's 32-bit sum.
// add_to           sum += term.

#ifdef __AVX2__

// The inner loops keep every vector pipe busy only in the order in which they are written, which
// compilers would change. Offered memory for an operand, clang always takes it.
#ifdef __clang__
#define REDSHANK_OPERAND "x"
#else
#define REDSHANK_OPERAND "xm"
#endif
#define REDSHANK_IN_ORDER(name, instruction)                                              \
  inline Bits name(Bits a, Bits b) {                                                      \
    Bits result;                                                                          \
    asm volatile(instruction " %2, %1, %0" : "=x"(result) : "x"(a), REDSHANK_OPERAND(b)); \
    return result;                                                                        \
  }
REDSHANK_IN_ORDER(multiply_shorts, "vpmaddwd")
REDSHANK_IN_ORDER(multiply_bytes, "vpmaddubsw")
REDSHANK_IN_ORDER(add_partials, "vpaddw")
#undef REDSHANK_IN_ORDER
#undef REDSHANK_OPERAND

inline void add_to(Bits& sum, Bits term) {
  Bits value = sum;  // an operand that is a reference would keep the whole tile in memory
  asm volatile("vpaddd %1, %0, %0" : "+x"(value) : "x"(term));
  sum = value;
}

inline Bits sum_of_partial(Bits partial) { return multiply_shorts(partial, Bits{} + 0x10001U); }

inline PanelShorts widen_bytes(PanelBytes bytes) {
  return __builtin_bit_cast(PanelShorts, _mm256_cvtepu8_epi16(__builtin_bit_cast(__m128i, bytes)));
}

/// A lane for each column, holding its bytes of `first` and `second` as two 16-bit numbers.
template <bool Signed>
inline void pair_bytes(const uint8_t* first, const uint8_t* second, Bits (&pairs)[kPanelVectors]) {
  // Shuffles within a half are cheaper than those across, so both halves get every byte.
  const __m256i a = _mm256_broadcastsi128_si256(read<__m128i>(first));
  const __m256i b = _mm256_broadcastsi128_si256(read<__m128i>(second));
  const auto spread = [](__m256i bytes) {
    constexpr PanelShorts kPlaces{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    if constexpr (Signed) bytes ^= _mm256_set1_epi8(-128);
    return __builtin_bit_cast(
        Bits, _mm256_shuffle_epi8(bytes, __builtin_bit_cast(__m256i, kPlaces | -256)));
  };
  pairs[0] = spread(_mm256_unpacklo_epi8(a, b));
  pairs[1] = spread(_mm256_unpackhi_epi8(a, b));
}

/// Rounds reals to codes, as IntegerEpilogue has it.
class CodeRounding {
 public:
  explicit CodeRounding(const IntegerEpilogue& epilogue)
      : most_(splat(static_cast<float>(epilogue.high - epilogue.zero_point))),
        shift_(_mm256_set1_epi16(static_cast<int16_t>(epilogue.zero_point - epilogue.low))),
        low_(PanelBytes{} + static_cast<uint8_t>(epilogue.low)) {}

  PanelBytes operator()(Vec left, Vec right) const {
    // Counted from the lowest code, the lower bound is that of the saturating pack.
    const __m256i shorts =
        _mm256_adds_epi16(_mm256_packs_epi32(_mm256_cvtps_epi32(at_most(left, most_)),
                                             _mm256_cvtps_epi32(at_most(right, most_))),
                          shift_);
    const __m128i bytes =
        _mm_packus_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    return __builtin_bit_cast(PanelBytes, _mm_shuffle_epi32(bytes, 0xd8)) + low_;
  }

 private:
  Vec most_;
  __m256i shift_;
  PanelBytes low_;
};

#else

inline Bits multiply_shorts(Bits a, Bits b) {
#ifdef __SSE2__
  return __builtin_bit_cast(
      Bits, _mm_madd_epi16(__builtin_bit_cast(__m128i, a), __builtin_bit_cast(__m128i, b)));
#else
  const auto high = [](Bits x) {
    return __builtin_bit_cast(Bits, __builtin_bit_cast(Ints, x) >> 16);
  };
  return high(a << 16) * high(b << 16) + high(a) * high(b);
#endif
}

inline Bits multiply_bytes(Bits x, Bits weights) {
  const auto high = [](Bits bytes) {
    return __builtin_bit_cast(Bits, __builtin_bit_cast(PanelShorts, bytes) >> 8);
  };
  return multiply_shorts(x & 0xff00ffU, high(weights << 8)) +
         multiply_shorts((x >> 8) & 0xff00ffU, high(weights));
}

inline Bits add_partials(Bits a, Bits b) { return a + b; }
inline Bits sum_of_partial(Bits partial) { return partial; }
inline void add_to(Bits& sum, Bits term) { sum += term; }

inline PanelShorts widen_bytes(PanelBytes bytes) {
  return __builtin_convertvector(bytes, PanelShorts);
}

template <bool Signed>
inline void pair_bytes(const uint8_t* first, const uint8_t* second, Bits (&pairs)[kPanelVectors]) {
  const PanelShorts a = widen_bytes(read<PanelBytes>(first)) ^ sign_flip(Signed);
  const PanelShorts b = widen_bytes(read<PanelBytes>(second)) ^ sign_flip(Signed);
  pairs[0] = __builtin_bit_cast(Bits, __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11));
  pairs[1] = __builtin_bit_cast(Bits, __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15));
}

class CodeRounding {
 public:
  explicit CodeRounding(const IntegerEpilogue& epilogue)
      : least_(splat(static_cast<float>(epilogue.low - epilogue.zero_point))),
        most_(splat(static_cast<float>(epilogue.high - epilogue.zero_point))),
        zero_point_(static_cast<uint32_t>(epilogue.zero_point)) {}

  PanelBytes operator()(Vec left, Vec right) const {
    const PanelShorts shorts =
        __builtin_shufflevector(round(left), round(right), 0, 2, 4, 6, 8, 10, 12, 14);
    return __builtin_convertvector(shorts, PanelBytes);
  }

 private:
  /// Floats near this constant are whole numbers, which their low bits hold.
  [[nodiscard]] PanelShorts round(Vec x) const {
    const Vec whole = at_most(x > least_ ? x : least_, most_) + 0x1.8p23F;
    return __builtin_bit_cast(PanelShorts, to_bits(whole) + zero_point_);
  }

  Vec least_;
  Vec most_;
  uint32_t zero_point_;
};

#endif

/// Calls move(offset, chunk), with chunks of whatever type suits, so as to cover `count` bytes. The
/// last may overlap the one before.
template <typename Move>
[[gnu::always_inline]] inline void for_each_chunk(Index count, Move move) {
  using Sixteen = uint32_t __attribute__((vector_size(16)));
  const auto both_ends = [&](auto chunk) {
    move(0, chunk);
    move(count - Index{sizeof(chunk)}, chunk);
  };

  if (constexpr Index kSize = sizeof(Bits); count > kSize) {
    for (Index offset = 0; offset < count - kSize; offset += kSize) move(offset, Bits{});
    move(count - kSize, Bits{});
  } else if (count >= 16) {
    both_ends(Sixteen{});
  } else if (count >= 8) {
    both_ends(uint64_t{});
  } else if (count >= 4) {
    both_ends(uint32_t{});
  } else if (count >= 2) {
    both_ends(uint16_t{});
  } else if (count == 1) {
    move(0, uint8_t{});
  }
}

/// Calls body(column) for panels that cover `count` columns, which is at least one panel's width.
/// The last may overlap the one before.
template <typename Body>
[[gnu::always_inline]] inline void for_each_overlapping_panel(Index count, Body body) {
  for (Index column = 0; column < count; column += kPanelWidth)
    body(smaller(column, count - kPanelWidth));
}

/// Cuts rows into tiles of even height, so that 9 rows are 3 + 3 + 3 and not 4 + 4 + 1.
class EvenTiles {
 public:
  explicit EvenTiles(Index rows)
      : count_((rows + kIntegerTileRows - 1) / kIntegerTileRows),
        height_(count_ > 0 ? rows / count_ : 0),
        taller_(rows - height_ * count_) {}

  [[nodiscard]] Index count() const { return count_; }

  /// Calls walk<Height>(row, tiles) for each run of tiles of one height.
  template <typename Walk>
  void for_each_run(Walk walk) const {
    if (taller_ > 0) run(walk, height_ + 1, 0, taller_);
    run(walk, height_, taller_ * (height_ + 1), count_ - taller_);
  }

 private:
  template <int Height = kIntegerTileRows, typename Walk>
  static void run(Walk& walk, Index height, Index row, Index tiles) {
    if (height == Height) {
      walk.template operator()<Height>(row, tiles);
    } else if constexpr (Height > 1) {
      run<Height - 1>(walk, height, row, tiles);
    }
  }

  Index count_;
  Index height_;
  Index taller_;
};

}  // namespace redshank::kernels::REDSHANK_ISA
