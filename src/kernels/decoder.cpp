// A few queries meet a long cache, so these kernels are bound by memory. They take a few rows at a
// time through every query, while later rows are on their way.

#include "kernels/decoder.h"

#include "kernels/weights.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

// Three queries by four keys, or by four vectors of a value, fill 12 of x86's 16 registers.
constexpr int kTileQueries = 3;
constexpr int kTileKeys = 4;
constexpr int kTileVectors = 4;

constexpr Index kPrefetchBytes = 2048;

/// Copies whole lines past the caches where it can. end_streams() must follow.
[[gnu::always_inline]] inline void stream_bytes(const char* from, char* to, Index bytes) {
  if ((reinterpret_cast<uintptr_t>(to) | static_cast<uintptr_t>(bytes)) % kVectorBytes == 0) {
    for (Index i = 0; i < bytes; i += kVectorBytes) store_past_caches(to + i, load(from + i));
  } else {
    __builtin_memcpy(to, from, static_cast<size_t>(bytes));
  }
}

/// A few rows of the cache, and what some queries make of them.
struct Tile {
  const char* rows;
  Index count;
  Index depth;
  Rows<const float> in;
  Rows<float> out;
  float scale;
};

/// Takes the rows through Work::tile, Work::kRows at a time, and makes their copy. `in` and `out`
/// have a row for each query, and Work::advance moves one of them on to the next rows of the cache.
template <typename Work, WeightType Type>
void walk(const CachedRows rows, Index queries, Tile whole) {
  const Index row_bytes = rows.depth * weight_size(Type);
  const bool is_ragged = rows.depth % kLanes != 0;

  for (Index first = 0; first < rows.count; first += Work::kRows, Work::advance(whole)) {
    Tile tile = whole;
    tile.rows += first * row_bytes;
    tile.count = smaller(Work::kRows, rows.count - first);
    for (Index i = 0; i < tile.count * row_bytes; i += kCacheLine)
      __builtin_prefetch(tile.rows + i + kPrefetchBytes);

    for (Index left = queries; left > 0;) {
      // Four queries go as two and two, not as three and one.
      const Index most = left == 4 ? 2 : kTileQueries;
      const Index count = is_ragged ? 1 : smaller(left, most);
      if (is_ragged) {
        Work::template tile<Type, 1, true>(tile);
      } else if (count == 1) {
        Work::template tile<Type, 1, false>(tile);
      } else if (count == 2) {
        Work::template tile<Type, 2, false>(tile);
      } else {
        Work::template tile<Type, kTileQueries, false>(tile);
      }
      left -= count;
      tile.in.data += count * tile.in.stride;
      tile.out.data += count * tile.out.stride;
    }

    if (rows.copy != nullptr) {
      stream_bytes(tile.rows, static_cast<char*>(rows.copy) + first * row_bytes,
                   tile.count * row_bytes);
    }
  }
  if (rows.copy != nullptr) end_streams();
}

template <typename Work>
void walk(const CachedRows& rows, Index queries, Rows<const float> in, Rows<float> out,
          float scale) {
  using enum WeightType;
  const Tile whole{static_cast<const char*>(rows.data), 0, rows.depth, in, out, scale};
  switch (rows.type) {
    case Float32: walk<Work, Float32>(rows, queries, whole); break;
    case Float16: walk<Work, Float16>(rows, queries, whole); break;
    case BFloat16: walk<Work, BFloat16>(rows, queries, whole); break;
  }
}

/// The sum of the lanes of each of four vectors, in the first four lanes.
[[gnu::always_inline]] inline Vec sum_each(Vec a, Vec b, Vec c, Vec d) {
  const auto fold = [](Vec x, Vec y) {
    return shuffle<InBlocks<0, 2, 4, 6>>(x, y) + shuffle<InBlocks<1, 3, 5, 7>>(x, y);
  };
  return across<4>(fold(fold(a, b), fold(c, d)), [](Vec x, Vec y) { return x + y; });
}

struct Scoring {
  static constexpr Index kRows = kTileKeys;

  static void advance(Tile& tile) { tile.out.data += kRows; }

  /// A tile that is short of keys repeats the last.
  template <WeightType Type, int Queries, bool IsRagged>
  [[gnu::noinline]] static void tile(const Tile& tile) {
    constexpr Index kSize = weight_size(Type);
    const Index depth = tile.depth;
    const Rows<const float> queries = tile.in;

    const char* keys[kTileKeys];
    Vec sums[Queries][kTileKeys];
    REDSHANK_UNROLL
    for (int k = 0; k < kTileKeys; ++k) {
      keys[k] = tile.rows + smaller(k, tile.count - 1) * depth * kSize;
      REDSHANK_UNROLL
      for (int q = 0; q < Queries; ++q) sums[q][k] = Vec{};
    }

    for (Index d = 0; d < depth; d += kLanes) {
      const Index lanes = IsRagged ? smaller(kLanes, depth - d) : kLanes;
      Vec x[Queries];
      REDSHANK_UNROLL
      for (int q = 0; q < Queries; ++q) x[q] = load(queries.data + q * queries.stride + d, lanes);
      REDSHANK_UNROLL
      for (int k = 0; k < kTileKeys; ++k) {
        const Vec y = load_weights<Type>(keys[k] + d * kSize, lanes);
        REDSHANK_UNROLL
        for (int q = 0; q < Queries; ++q) accumulate(sums[q][k], x[q], y);
      }
    }

    REDSHANK_UNROLL
    for (int q = 0; q < Queries; ++q) {
      const Vec scores = sum_each(sums[q][0], sums[q][1], sums[q][2], sums[q][3]) * tile.scale;
      float* const to = tile.out.data + q * tile.out.stride;
      if (tile.count == kTileKeys) [[likely]] {
        __builtin_memcpy(to, &scores, kTileKeys * sizeof(float));
      } else {
        store(to, scores, tile.count);
      }
    }
  }
};

struct Mixing {
  // The totals pass through registers once for this many values.
  static constexpr Index kRows = 8;

  static void advance(Tile& tile) { tile.in.data += kRows; }

  template <WeightType Type, int Queries, bool IsRagged>
  [[gnu::noinline]] static void tile(const Tile& tile) {
    constexpr Index kWidth = Index{kTileVectors} * kLanes;
    Index done = 0;
    for (; !IsRagged && done + kWidth <= tile.depth; done += kWidth)
      strip<Type, Queries, kTileVectors>(tile, done, kLanes);
    for (; done < tile.depth; done += kLanes)
      strip<Type, Queries, 1>(tile, done, IsRagged ? smaller(kLanes, tile.depth - done) : kLanes);
  }

  template <WeightType Type, int Queries, int Vectors>
  [[gnu::always_inline]] static void strip(const Tile& tile, Index column, Index lanes) {
    constexpr Index kSize = weight_size(Type);
    const Rows<const float> weights = tile.in;
    const Rows<float> totals{tile.out.data + column, tile.out.stride};
    const Index count = tile.count;
    const Index row_bytes = tile.depth * kSize;

    Vec sums[Queries][Vectors];
    REDSHANK_UNROLL
    for (int q = 0; q < Queries; ++q) {
      REDSHANK_UNROLL
      for (Index v = 0; v < Vectors; ++v)
        sums[q][v] = load(totals.data + q * totals.stride + v * kLanes, lanes);
    }

    const char* row = tile.rows + column * kSize;
    for (Index k = 0; k < count; ++k, row += row_bytes) {
      Vec x[Queries];
      REDSHANK_UNROLL
      for (int q = 0; q < Queries; ++q) x[q] = splat(weights.data[q * weights.stride + k]);
      REDSHANK_UNROLL
      for (Index v = 0; v < Vectors; ++v) {
        const Vec y = load_weights<Type>(row + v * kLanes * kSize, lanes);
        REDSHANK_UNROLL
        for (int q = 0; q < Queries; ++q) accumulate(sums[q][v], x[q], y);
      }
    }

    REDSHANK_UNROLL
    for (int q = 0; q < Queries; ++q) {
      REDSHANK_UNROLL
      for (Index v = 0; v < Vectors; ++v)
        store(totals.data + q * totals.stride + v * kLanes, sums[q][v], lanes);
    }
  }
};

inline Halves to_float16(Vec x) {
#if defined(__AVX2__)
  return as<Halves>(REDSHANK_AVX(cvtps_ph)(x, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
  return as<Halves>(vcvt_f16_f32(x));
#else
  constexpr uint32_t kDropped = 13;  // the bits of a float32's fraction that a float16 lacks
  constexpr float kLeastNormal = 0x1p-14F;

  // Adding a power of two whose last place is that of the result makes the processor round.
  const Vec magnitude = at_most(abs(x), splat(65536));
  const Bits exponent = to_bits(at_least(magnitude, splat(kLeastNormal))) & 0x7f800000U;
  const Bits power = exponent + (kDropped << 23U);
  const Bits rounded = ((exponent - to_bits(splat(kLeastNormal))) >> kDropped) +
                       (to_bits(magnitude + from_bits(power)) - power);

  const Bits nan = (to_bits(x) >> kDropped & 0x3ffU) | 0x7e00U;
  const Bits sign = to_bits(x) >> 16U & 0x8000U;
  return __builtin_convertvector((is_number(x) ? rounded : nan) | sign, Halves);
#endif
}

void score_keys(const ScoreKeys& args) {
  walk<Scoring>(args.keys, args.query_count, args.queries, args.scores, args.scale);
}

void mix_values(const MixValues& args) {
  walk<Mixing>(args.values, args.query_count, args.weights, args.totals, 1);
}

void narrow(const Narrow& args) {
  const float* const in = args.in;
  uint16_t* const out = args.out;
  for_each_vector(args.count, [&](Index i, Index lanes) {
    store_bytes(out + i, to_float16(load(in + i, lanes)), lanes * 2);
  });
}

}  // namespace

const DecoderTable kDecoderTable{REDSHANK_DECODER_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
