// What the integer kernels share: panels of bytes and shorts, and ways to cover rows and columns.
#pragma once

#include "kernels/dot.h"
#include "kernels/integer.h"

namespace redshank::kernels::REDSHANK_ISA {

REDSHANK_INTEGER_KERNELS(REDSHANK_DECLARE_KERNEL)

// A tile has two vectors of sums for each row. Products on their way to a sum take more registers
// than in the float32 tile, unless one instruction both multiplies and adds.
// With AVX-512, the limit is the general registers that hold the rows' addresses.
#if defined(__AVX512VNNI__)
inline constexpr int kIntegerTileRows = 9;
#elif defined(__AVX512F__)
inline constexpr int kIntegerTileRows = 7;
#elif defined(REDSHANK_VNNI) || defined(__ARM_NEON)
inline constexpr int kIntegerTileRows = kTileRows;
#else
inline constexpr int kIntegerTileRows = 4;
#endif
static_assert(kPanelVectors == 2);

#if defined(__AMX_INT8__) || defined(__ARM_FEATURE_DOTPROD)
inline constexpr bool kPrefersWinograd = false;
#else
inline constexpr bool kPrefersWinograd = true;
#endif

inline constexpr Index kStepBytes = kStepDepth * kPanelWidth;

// These have an element for each column of a panel.
using PanelShorts = Shorts;
using PanelBytes = uint8_t __attribute__((vector_size(kPanelWidth)));

/// What to combine an activation with, by exclusive or, to make it unsigned.
constexpr uint8_t sign_flip(bool is_signed) { return is_signed ? 0x80 : 0; }

constexpr Index whole_cache_lines(Index bytes) {
  return (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
}

#ifdef __AVX2__

inline PanelShorts widen_bytes(PanelBytes bytes) {
  return as<PanelShorts>(REDSHANK_AVX(cvtepu8_epi16)(as<RawHalf>(bytes)));
}

/// A lane for each column, holding its bytes of `first` and `second` as two 16-bit numbers.
template <bool Signed>
inline void pair_bytes(const uint8_t* first, const uint8_t* second, Bits (&pairs)[kPanelVectors]) {
  const auto spread = [](Raw bytes, auto places) {
    if constexpr (Signed) bytes ^= REDSHANK_AVX(set1_epi8)(-128);
    return as<Bits>(REDSHANK_AVX(shuffle_epi8)(bytes, as<Raw>(places)));
  };
#ifdef __AVX512F__
  // Each 128 bits get the four words that their columns need: two for each vector.
  const Raw both =
      _mm512_inserti64x4(_mm512_castsi256_si512(read<RawHalf>(first)), read<RawHalf>(second), 1);
  const Raw words = as<Raw>(after_packs(both));
  constexpr Bits kColumn{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3};
  pairs[0] = spread(words, kColumn * 0x10001U + 0xff08ff00U);
  pairs[1] = spread(words, kColumn * 0x10001U + 0xff0cff04U);
#else
  // Shuffles within a half are cheaper than those across, so both halves get every byte.
  const Raw a = broadcast_block(first);
  const Raw b = broadcast_block(second);
  constexpr PanelShorts kPlaces{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  pairs[0] = spread(_mm256_unpacklo_epi8(a, b), kPlaces | -256);
  pairs[1] = spread(_mm256_unpackhi_epi8(a, b), kPlaces | -256);
#endif
}

/// Rounds reals to codes, as IntegerEpilogue has it.
class CodeRounding {
 public:
  explicit CodeRounding(const IntegerEpilogue& epilogue)
      : most_(splat(static_cast<float>(epilogue.high - epilogue.zero_point))),
        shift_(REDSHANK_AVX(set1_epi16)(static_cast<int16_t>(epilogue.zero_point - epilogue.low))),
        low_(PanelBytes{} + static_cast<uint8_t>(epilogue.low)) {}

  PanelBytes operator()(Vec left, Vec right) const {
    // Counted from the lowest code, the lower bound is that of the saturating pack.
    const auto round = [&](Vec x) { return REDSHANK_AVX(cvtps_epi32)(at_most(x, most_)); };
    const Raw shorts =
        REDSHANK_AVX(adds_epi16)(REDSHANK_AVX(packs_epi32)(round(left), round(right)), shift_);
    const Bytes bytes = after_packs(REDSHANK_AVX(packus_epi16)(shorts, shorts));
    return read<PanelBytes>(&bytes) + low_;
  }

 private:
  Vec most_;
  Raw shift_;
  PanelBytes low_;
};

#else

inline PanelShorts widen_bytes(PanelBytes bytes) {
#ifdef __ARM_NEON
  return as<PanelShorts>(vmovl_u8(as<uint8x8_t>(bytes)));
#else
  return __builtin_convertvector(bytes, PanelShorts);
#endif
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
  [[nodiscard]] PanelShorts round(Vec x) const {
    const Vec whole = at_most(x > least_ ? x : least_, most_) + kRounder;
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
  using Half = uint32_t __attribute__((vector_size(kVectorBytes / 2)));
  using Sixteen = uint32_t __attribute__((vector_size(16)));
  const auto both_ends = [&](auto chunk) {
    move(0, chunk);
    move(count - Index{sizeof(chunk)}, chunk);
  };

  if (constexpr Index kSize = sizeof(Bits); count > kSize) {
    for (Index offset = 0; offset < count - kSize; offset += kSize) move(offset, Bits{});
    move(count - kSize, Bits{});
  } else if (kSize > 32 && count > 32) {
    both_ends(Half{});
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
