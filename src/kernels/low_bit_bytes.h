// The sums of a group's products of codes and bytes, which is what differs between processors.
#pragma once

#include "kernels/dot.h"
#include "kernels/low_bit.h"

namespace redshank::kernels::REDSHANK_ISA::low_bit {

inline constexpr int kGroupVectors = kLargestGroup / kLanes;
inline constexpr Index kWordRowBytes = Index{kPanelWidth} * 4;

inline Vec to_floats(Bits codes) { return to_reals(as<Ints>(codes)); }

/// The codes of one group, in some neighbouring panels.
struct GroupCodes {
  const uint8_t* first;
  Index panel_stride;
  Index count;

  /// Vector `v` of a row of words.
  [[nodiscard]] Bits operator()(Index row, Index v) const {
    return to_bits(load(first + row * kWordRowBytes + v / kPanelVectors * panel_stride +
                        v % kPanelVectors * kVectorBytes));
  }

  /// The codes that meet activations [k, k + 4) of the order below, as bytes.
  template <int CodeBits>
  [[nodiscard]] Bits bytes(Index k, Index v) const {
    return CodeBits == 8 ? (*this)(k / 4, v) : ((*this)(k / 8, v) >> k % 8) & 0x0f0f0f0fU;
  }
};

/// Each eight as 0 2 4 6 1 3 5 7, which is how the low and then the high nibbles of a word come.
struct EvensFirst {
  static constexpr int at(int i) { return i / 8 * 8 + i % 4 * 2 + i % 8 / 4; }
};

/// Stores a group of integers that fit in bytes.
inline void store_group(int8_t* to, const Ints (&values)[kGroupVectors], bool evens_first) {
  REDSHANK_UNROLL
  for (int first = 0; first < kGroupVectors; first += 4) {
    const auto part = [&](int i) { return as<Bits>(values[(first + i) % kGroupVectors]) & 255U; };
    Bytes bytes = narrow_to_bytes(part(0), part(1), part(2), part(3));
    if (evens_first) bytes = shuffle<EvensFirst>(bytes, bytes);
    __builtin_memcpy(to + Index{first} * kLanes, &bytes, smaller(kVectorBytes, kLargestGroup));
  }
}

// ByteSums holds, for each row and each lane of some vectors, the exact sum over a group of the
// products of (code - kCentre) and a signed byte. No byte is -128.

#ifdef __ARM_FEATURE_DOTPROD

template <int CodeBits, int Height, int Vectors>
struct ByteSums {
  static constexpr float kCentre = CodeBits == 8 ? 128 : 0;

#ifdef __ARM_FEATURE_MATMUL_INT8
  // A matrix instruction does the work of two dot products, but both its sides must be shuffled.
  // That pays from three pairs of rows on.
  static constexpr bool kByMatrices = Height >= 6 && Height % 2 == 0;
#else
  static constexpr bool kByMatrices = false;
#endif

  Bits sums[Height][Vectors] = {};

  ByteSums(Rows<const Group<int8_t>> a, GroupCodes words) {
    for (Index k = 0; k < words.count; k = opaque(k + kVectorBytes)) {
      Bits x[Height];
      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) x[r] = read<Bits>(a.data[r * a.stride].values + k);
      if constexpr (kByMatrices) {
        add_by_matrices(x, words);
      } else {
        add_by_dots(x, words);
      }
      words.first += kVectorBytes * CodeBits / 32 * kWordRowBytes;
    }

    if constexpr (kByMatrices) {
      REDSHANK_UNROLL
      for (int i = 0; i < Height / 2 * Vectors; ++i)
        exchange_halves(sums[i / Vectors * 2][i % Vectors], sums[i / Vectors * 2 + 1][i % Vectors]);
    }
  }

  static Bits centred(GroupCodes words, Index k, Index v) {
    return words.bytes<CodeBits>(k, v) ^ (CodeBits == 8 ? 0x80808080U : 0);
  }

  void add_by_dots(const Bits (&x)[Height], GroupCodes words) {
    unrolled<4>([&]<int Lane>() {
      REDSHANK_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Bits codes = centred(words, 4 * Lane, v);
        REDSHANK_UNROLL
        for (int r = 0; r < Height; ++r) add_signed_dots<Lane>(sums[r][v], codes, x[r]);
      }
      if (Lane % 2 == 1) forget_loads();
    });
  }

  /// The sums of rows r and r + 1 hold the left and the right two columns of both.
  void add_by_matrices(Bits (&x)[Height], GroupCodes words) {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; r += 2) exchange_halves(x[r], x[r + 1]);

    REDSHANK_UNROLL
    for (int i = 0; i < 2 * Vectors; ++i) {
      const int half = i / Vectors;
      const int v = i % Vectors;
      const Bits first = centred(words, 8 * half, v);
      const Bits second = centred(words, 8 * half + 4, v);
      const Bits left = shuffle<InBlocks<0, 4, 1, 5>>(first, second);
      const Bits right = shuffle<InBlocks<2, 6, 3, 7>>(first, second);
      REDSHANK_UNROLL
      for (int r = 0; r < Height; r += 2) {
        add_signed_matrices(sums[r][v], x[r + half], left);
        add_signed_matrices(sums[r + 1][v], x[r + half], right);
      }
      forget_loads();
    }
  }

  [[nodiscard]] Vec total(int r, int v) const { return to_floats(sums[r][v]); }
};

#else

/// One vector's sums, which takes four products at a time.
template <int CodeBits>
struct ByteSum;

#ifdef REDSHANK_VNNI

template <int CodeBits>
struct ByteSum {
  static constexpr float kCentre = 0;

  Bits sum;

  void start(Bits codes, Bits x) { add_byte_products(sum = Bits{}, codes, x); }
  void add(Bits codes, Bits x) { add_byte_products(sum, codes, x); }
  [[nodiscard]] Vec total() const { return to_floats(sum); }
};

#else

/// The 16-bit sums of the products of neighbouring signed bytes.
inline Bits signed_pair_products(Bits codes, Bits x) {
#if defined(__AVX512F__)
  const __mmask64 negative = _mm512_movepi8_mask(as<Raw>(codes));
  return multiply_bytes(as<Bits>(_mm512_abs_epi8(as<Raw>(codes))),
                        as<Bits>(_mm512_mask_sub_epi8(as<Raw>(x), negative, Raw{}, as<Raw>(x))));
#elif defined(__AVX2__)
  return multiply_bytes(as<Bits>(_mm256_abs_epi8(as<Raw>(codes))),
                        as<Bits>(_mm256_sign_epi8(as<Raw>(x), as<Raw>(codes))));
#elif defined(__aarch64__)
  const auto a = as<int8x16_t>(codes);
  const auto b = as<int8x16_t>(x);
  return as<Bits>(vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b)));
#else
  const auto odd = [](Bits v) { return as<Shorts>(v) >> 8; };
  return as<Bits>(odd(codes << 8U) * odd(x << 8U) + odd(codes) * odd(x));
#endif
}

inline Bits add_pairs(Bits pairs) { return multiply_shorts(pairs, Bits{} + 0x10001U); }

/// Half a group's products are at most 16 * 15 * 127, so they are summed in 16 bits.
template <>
struct ByteSum<4> {
  static constexpr float kCentre = 0;

  Bits halves;

#ifdef __AVX2__
  void start(Bits codes, Bits x) { halves = multiply_bytes(codes, x); }
  void add(Bits codes, Bits x) { halves = add_partials(halves, multiply_bytes(codes, x)); }
#else
  void start(Bits codes, Bits x) { halves = signed_pair_products(codes, x); }
  void add(Bits codes, Bits x) {
    halves = as<Bits>(as<Shorts>(halves) + as<Shorts>(signed_pair_products(codes, x)));
  }
#endif
  [[nodiscard]] Vec total() const { return to_floats(add_pairs(halves)); }
};

/// Even two products of unsigned 8-bit codes would saturate, so those are centred.
template <>
struct ByteSum<8> {
  static constexpr float kCentre = 128;

  Bits sum;

  static Bits products(Bits codes, Bits x) {
    return add_pairs(signed_pair_products(codes ^ 0x80808080U, x));
  }

  void start(Bits codes, Bits x) { sum = products(codes, x); }
  void add(Bits codes, Bits x) { add_to(sum, products(codes, x)); }
  [[nodiscard]] Vec total() const { return to_floats(sum); }
};

#endif

template <int CodeBits, int Height, int Vectors>
struct ByteSums {
  static constexpr float kCentre = ByteSum<CodeBits>::kCentre;

  ByteSum<CodeBits> sums[Height][Vectors];

  ByteSums(Rows<const Group<int8_t>> a, GroupCodes words) {
    REDSHANK_UNROLL
    for (Index k = 0; k < kLargestGroup; k += 4) {
      if (k == kLargestGroup / 2 && k == words.count) break;
      add(a, k, words);
    }
  }

  /// Adds the products of activations [k, k + 4).
  void add(Rows<const Group<int8_t>> a, Index k, GroupCodes words) {
    Bits codes[Vectors];
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      const Bits x = broadcast_word(a.data[r * a.stride].values + k);
      REDSHANK_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        if (r == 0) codes[v] = words.bytes<CodeBits>(k, v);
        k == 0 ? sums[r][v].start(codes[v], x) : sums[r][v].add(codes[v], x);
      }
    }
    forget_loads();
  }

  [[nodiscard]] Vec total(int r, int v) const { return sums[r][v].total(); }
};

#endif

}  // namespace redshank::kernels::REDSHANK_ISA::low_bit
