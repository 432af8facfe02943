// What the image kernels add to the vector layer: vectors of every depth, conversions between
// them, whole pixels in lanes, and loops whose bodies see only whole vectors.
#pragma once

#include "kernels/image.h"
#include "kernels/vec.h"

namespace redshank::kernels::REDSHANK_ISA {

REDSHANK_IMAGE_KERNELS(REDSHANK_DECLARE_KERNEL)

template <typename T>
using HalfVectorOf = typename VectorType<T, kVectorBytes / 2>::Type;
using Words = VectorOf<uint16_t>;

template <typename T>
inline constexpr bool kIsReal = __is_same(T, float);
template <typename T>
inline constexpr bool kIsSigned = static_cast<T>(-1) < T{1};

// For integers.
template <typename T>
inline constexpr T kGreatest =
    static_cast<T>(~uint32_t{0} >> (32 - 8 * sizeof(T) + (kIsSigned<T> ? 1 : 0)));
template <typename T>
inline constexpr T kLeast = static_cast<T>(~kGreatest<T>);

/// Calls body<T>() with the type of any depth but Int32.
template <typename Body>
[[gnu::always_inline]] inline void with_depth(Depth depth, Body body) {
  switch (depth) {
    case Depth::UInt8: return body.template operator()<uint8_t>();
    case Depth::Int16: return body.template operator()<int16_t>();
    case Depth::UInt16: return body.template operator()<uint16_t>();
    default: return body.template operator()<float>();
  }
}

/// Calls body<Channels>().
template <typename Body>
[[gnu::always_inline]] inline void with_channels(Index channels, Body body) {
  switch (channels) {
    case 1: return body.template operator()<1>();
    case 2: return body.template operator()<2>();
    case 3: return body.template operator()<3>();
    default: return body.template operator()<4>();
  }
}

template <typename T>
inline VectorOf<T> vector_at(const T* from) {
  return read<VectorOf<T>>(from);
}

inline Ints clamped(Ints v, int32_t low, int32_t high) {
  return lesser(greater(v, filled(low)), filled(high));
}

/// The elements of two vectors at First, First + 2 and so on.
template <int First>
struct EverySecond {
  static constexpr int at(int i) { return 2 * i + First; }
};

// Conversions.

/// An integer in each lane.
template <typename T>
inline Ints load_ints(const T* from) {
  if constexpr (sizeof(T) == 4) {
    return vector_at(from);
  } else if constexpr (sizeof(T) == 1) {
    return as<Ints>(spread_bytes(from));
  } else {
#ifdef __AVX2__
    const auto half = read<RawHalf>(from);
    return as<Ints>(kIsSigned<T> ? REDSHANK_AVX(cvtepi16_epi32)(half)
                                 : REDSHANK_AVX(cvtepu16_epi32)(half));
#else
    return __builtin_convertvector(read<HalfVectorOf<T>>(from), Ints);
#endif
  }
}

inline Words load_words(const uint16_t* from) { return vector_at(from); }
inline Words load_words(const uint8_t* from) {
#ifdef __AVX2__
  return as<Words>(REDSHANK_AVX(cvtepu8_epi16)(read<RawHalf>(from)));
#else
  return __builtin_convertvector(read<HalfVectorOf<uint8_t>>(from), Words);
#endif
}

template <typename T>
inline Vec load_reals(const T* from) {
  if constexpr (kIsReal<T>) {
    return load(from);
  } else {
    return to_reals(load_ints(from));
  }
}

/// The nearest integer, ties to even. It saturates, though 127 short of the greatest.
inline Ints to_nearest(Vec x) {
  x = at_most(x, splat(0x1p31F - 128));
#ifdef __AVX2__
  return as<Ints>(REDSHANK_AVX(cvtps_epi32)(x));
#else
  x = x > -0x1p31F ? x : splat(-0x1p31F);
  const Vec size = abs(x);
  return __builtin_convertvector(size < 0x1p23F ? with_sign((size + 0x1p23F) - 0x1p23F, x) : x,
                                 Ints);
#endif
}

/// For numbers well within int32.
inline Ints to_floor(Vec x) {
  const Ints truncated = __builtin_convertvector(x, Ints);
  return truncated + (to_reals(truncated) > x);
}

#ifdef __AVX2__
/// Undoes the order in which a pack leaves two vectors.
inline Raw after_pack(Raw packed) {
  struct Gathered {
    static constexpr int at(int i) { return i % (kLanes / 4) * 2 + i / (kLanes / 4); }
  };
  return shuffle<Gathered>(packed, packed);
}
#endif

/// The lanes of two vectors, which are all below 256.
inline Bytes words_to_bytes(Words a, Words b) {
#ifdef __AVX2__
  return as<Bytes>(after_pack(REDSHANK_AVX(packus_epi16)(as<Raw>(a), as<Raw>(b))));
#else
  return shuffle<EverySecond<0>>(as<Bytes>(a), as<Bytes>(b));
#endif
}

/// A block is four vectors of 32-bit lanes, since those fill one of bytes.
inline constexpr Index kBlock = Index{4} * kLanes;

template <typename T>
inline void store_saturated(T* to, const Ints (&v)[4]) {
  [[maybe_unused]] const auto fitted = [&](int i) {
    return as<Bits>(clamped(v[i], kLeast<T>, kGreatest<T>));
  };
#ifdef __AVX2__
  [[maybe_unused]] const auto shorts = [&](int i) {
    const auto low = as<Raw>(v[i]);
    const auto high = as<Raw>(v[i + 1]);
    return __is_same(T, uint16_t) ? REDSHANK_AVX(packus_epi32)(low, high)
                                  : REDSHANK_AVX(packs_epi32)(low, high);
  };
#endif

  if constexpr (sizeof(T) == 4) {
    REDSHANK_UNROLL
    for (Index i = 0; i < 4; ++i) write(to + i * kLanes, v[i]);
  } else if constexpr (sizeof(T) == 2) {
    REDSHANK_UNROLL
    for (int i = 0; i < 4; i += 2) {
#ifdef __AVX2__
      write(to + Index{i} * kLanes, after_pack(shorts(i)));
#else
      write(to + Index{i} * kLanes,
            shuffle<EverySecond<0>>(as<Words>(fitted(i)), as<Words>(fitted(i + 1))));
#endif
    }
  } else {
#ifdef __AVX2__
    write(to, after_packs(REDSHANK_AVX(packus_epi16)(shorts(0), shorts(2))));
#else
    write(to, narrow_to_bytes(fitted(0), fitted(1), fitted(2), fitted(3)));
#endif
  }
}

// Pixels of bytes, one in each lane, with the first channel in the low bits.

template <int Channels>
struct Pixel {
  uint8_t channels[Channels];
};

template <int Channels>
inline const Pixel<Channels>* as_pixels(const uint8_t* bytes) {
  return reinterpret_cast<const Pixel<Channels>*>(bytes);
}

template <int Channels>
inline Pixel<Channels>* as_pixels(uint8_t* bytes) {
  return reinterpret_cast<Pixel<Channels>*>(bytes);
}

inline Ints channel_of(Bits pixels, int channel) {
  return as<Ints>(pixels >> (8 * channel) & 0xffU);
}

/// The bytes of a lane that are no channel hold anything.
template <int Channels>
inline Bits load_pixels(const Pixel<Channels>* from) {
  const auto* const bytes = reinterpret_cast<const uint8_t*>(from);
  if constexpr (Channels == 1) {
    return spread_bytes(bytes);
  } else if constexpr (Channels == 2) {
    return as<Bits>(load_ints(reinterpret_cast<const uint16_t*>(bytes)));
  } else if constexpr (Channels == 4) {
    return read<Bits>(bytes);
  } else {
    // Each 128 bits get their twelve bytes first, since bytes move cheaply only within those.
#if defined(__AVX512F__)
    struct Dealt {
      static constexpr int at(int i) { return i / 4 * 3 + i % 4; }
    };
    const auto loaded = as<Bits>(load_bytes(bytes, Index{3} * kLanes));
    const auto blocks = as<Bytes>(shuffle<Dealt>(loaded, loaded));
#elif defined(__AVX2__)
    const auto blocks = as<Bytes>(_mm256_set_m128i(read<__m128i>(bytes + 8), read<__m128i>(bytes)));
#else
    const auto blocks = as<Bytes>(
        Bits{read<uint32_t>(bytes), read<uint32_t>(bytes + 4), read<uint32_t>(bytes + 8)});
#endif
    struct Spread {
      static constexpr int at(int i) {
        const int skipped = kLanes == 8 && i >= 16 ? 4 : 0;
        return i / 16 * 16 + skipped + i % 16 / 4 * 3 + i % 4 % 3;
      }
    };
    return as<Bits>(shuffle<Spread>(blocks, blocks));
  }
}

template <int Channels>
inline void store_pixels(Pixel<Channels>* to, Bits pixels) {
  if constexpr (Channels == 4) {
    write(to, pixels);
  } else {
    struct WithinBlocks {
      static constexpr int at(int i) {
        const int place = i % 16 % (4 * Channels);
        return i / 16 * 16 + place / Channels * 4 + place % Channels;
      }
    };
    struct AcrossBlocks {
      static constexpr int at(int i) { return (i / Channels * 4 + i % Channels) % kLanes; }
    };
    const auto blocks = as<Bits>(shuffle<WithinBlocks>(as<Bytes>(pixels), as<Bytes>(pixels)));
    const Bits packed = shuffle<AcrossBlocks>(blocks, blocks);
#ifdef __AVX2__
    // Left to a copy, three quarters of a vector would go through the stack.
    if constexpr (Channels == 3) {
#ifdef __AVX512F__
      _mm512_mask_storeu_epi32(to, 0x0fff, as<Raw>(packed));
#else
      write(to, _mm256_castsi256_si128(as<Raw>(packed)));
      _mm_storeu_si64(reinterpret_cast<uint8_t*>(to) + 16,
                      _mm256_extracti128_si256(as<Raw>(packed), 1));
#endif
      return;
    }
#endif
    __builtin_memcpy(to, &packed, size_t{Channels} * kLanes);
  }
}

/// Saturates four channels, and puts them together.
inline Bits to_pixels(Ints a, Ints b, Ints c, Ints d) {
#ifdef __AVX2__
  struct Transposed {
    static constexpr int at(int i) { return i / 16 * 16 + i % 4 * 4 + i % 16 / 4; }
  };
  const auto planes =
      as<Bytes>(REDSHANK_AVX(packus_epi16)(REDSHANK_AVX(packs_epi32)(as<Raw>(a), as<Raw>(b)),
                                           REDSHANK_AVX(packs_epi32)(as<Raw>(c), as<Raw>(d))));
  return as<Bits>(shuffle<Transposed>(planes, planes));
#else
  const auto byte = [](Ints v) { return as<Bits>(clamped(v, 0, 255)); };
  return byte(a) | byte(b) << 8 | byte(c) << 16 | byte(d) << 24;
#endif
}

/// The turns from the x axis to (x, y), in [0, 1), to within 2^-22.
inline Vec turns_to(Vec x, Vec y) {
  const Vec longer = greater(abs(x), abs(y));
  const Vec ratio = longer == 0 ? Vec{} : lesser(abs(x), abs(y)) / longer;

  // A minimax fit of atan(r) / (2 pi r) on [0, 1], in powers of r^2.
  constexpr float kFit[] = {0.00108409979F, -0.00534818682F, 0.0126723986F, -0.0210614633F,
                            0.0315251036F,  -0.0530262367F,  0.159154324F};
  Vec turns = splat(kFit[0]);
  REDSHANK_UNROLL
  for (size_t i = 1; i < sizeof kFit / sizeof kFit[0]; ++i)
    turns = mul_add(turns, ratio * ratio, splat(kFit[i]));
  turns *= ratio;

  turns = abs(y) > abs(x) ? 0.25F - turns : turns;
  turns = x < 0 ? 0.5F - turns : turns;
  turns = y < 0 ? 1 - turns : turns;
  turns = turns == 1 ? Vec{} : turns;
  return is_number(y) ? turns : y;
}

// Loops.

/// A block's worth of elements: a copy of `count` of them, and then zeros.
template <typename T, Index Size>
struct Padded {
  Padded(const T* from, Index count) {
    __builtin_memcpy(elements, from, static_cast<size_t>(count) * sizeof(T));
  }
  T elements[Size] = {};
};

template <Index Size, typename Body, typename Out, typename... In>
[[gnu::noinline, gnu::flatten]] void map_whole_blocks(Index count, Body body, Out* out,
                                                      const In*... in) {
  for (Index i = 0; i < count; i += Size) body(out + i, (in + i)...);
}

/// Calls body(out, in...) for each `Size` elements. The last call may be on copies.
template <Index Size, typename Body, typename Out, typename... In>
inline void map_blocks(Index count, Body body, Out* out, const In*... in) {
  const Index rest = count % Size;
  const Index whole = count - rest;
  map_whole_blocks<Size>(whole, body, out, in...);
  if (rest == 0) return;

  Out room[Size];
  map_whole_blocks<Size>(Size, body, room, Padded<In, Size>(in + whole, rest).elements...);
  __builtin_memcpy(out + whole, room, static_cast<size_t>(rest) * sizeof(Out));
}

/// Calls body(offset, to), which computes `Size` elements from runs. The last call may go over some
/// of the one before it.
template <Index Size, typename Body>
[[gnu::always_inline, gnu::flatten]] inline void cover_runs(Index count, void* out,
                                                            Index element_bytes, Body body) {
  static_assert(Size <= kLeastRun);
  alignas(kVectorBytes) char room[Size * 4];
  const bool is_short = count < Size;
  char* const to = is_short ? room : static_cast<char*>(out);
  const Index last = is_short ? 0 : count - Size;
  for (Index next = 0; next < count; next += Size) {
    const Index offset = smaller(next, last);
    body(offset, static_cast<void*>(to + offset * element_bytes));
  }
  if (is_short) __builtin_memcpy(out, room, static_cast<size_t>(count * element_bytes));
}

}  // namespace redshank::kernels::REDSHANK_ISA
