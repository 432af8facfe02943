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

// The totals pass through registers once for this many values.
constexpr Index kValuesPerPass = 8;

constexpr Index kLineBytes = 64;
constexpr Index kPrefetchBytes = 2048;

template <int N>
struct Count {
  static constexpr int kValue = N;
};

/// Calls tile(first, Count<n>) for runs of queries. Four go as two and two, not three and one.
template <typename Tile>
[[gnu::always_inline]] inline void for_each_query_tile(Index count, Tile tile) {
  Index first = 0;
  for (; count - first == kTileQueries || count - first > kTileQueries + 1; first += kTileQueries)
    tile(first, Count<kTileQueries>{});
  for (; count - first >= 2; first += 2) tile(first, Count<2>{});
  if (first < count) tile(first, Count<1>{});
}

template <WeightType Type>
[[gnu::always_inline]] inline Vec load_cached(const char* from, Index lanes) {
  if (lanes == kLanes) return load_weights<Type>(from);
  char padded[kLanes * weight_size(Type)] = {};
  __builtin_memcpy(padded, from, static_cast<size_t>(lanes * weight_size(Type)));
  return load_weights<Type>(padded);
}

/// Copies whole lines past the caches where it can. end_streams() must follow.
[[gnu::always_inline]] inline void stream_bytes(const char* from, char* to, Index bytes) {
#ifdef __AVX2__
  if ((reinterpret_cast<uintptr_t>(to) | static_cast<uintptr_t>(bytes)) % sizeof(Vec) == 0) {
    for (Index i = 0; i < bytes; i += sizeof(Vec))
      _mm256_stream_ps(reinterpret_cast<float*>(to + i), load(from + i));
    return;
  }
#endif
  for (Index i = 0; i < bytes; i += 2) __builtin_memcpy(to + i, from + i, 2);
}

inline void end_streams() {
#ifdef __AVX2__
  _mm_sfence();
#endif
}

/// Calls body(first, count, data) for runs of at most `most` rows, and makes their copy.
template <WeightType Type, typename Body>
[[gnu::always_inline]] inline void for_each_run(CachedRows rows, Index most, Body body) {
  const Index row_bytes = rows.depth * weight_size(Type);
  for (Index first = 0; first < rows.count; first += most) {
    const Index count = smaller(most, rows.count - first);
    const char* const data = static_cast<const char*>(rows.data) + first * row_bytes;
    for (Index i = 0; i < count * row_bytes; i += kLineBytes)
      __builtin_prefetch(data + i + kPrefetchBytes);

    body(first, count, data);
    if (rows.copy != nullptr)
      stream_bytes(data, static_cast<char*>(rows.copy) + first * row_bytes, count * row_bytes);
  }
  if (rows.copy != nullptr) end_streams();
}

/// The sum of the lanes of each of four vectors, in the first four lanes.
[[gnu::always_inline]] inline Vec sum_each(const Vec (&v)[kTileKeys]) {
#ifdef __AVX2__
  const auto fold = [](Vec a, Vec b) {
    return __builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14) +
           __builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15);
  };
  const Vec halves = fold(fold(v[0], v[1]), fold(v[2], v[3]));
  return halves + __builtin_shufflevector(halves, halves, 4, 5, 6, 7, 0, 1, 2, 3);
#else
  Vec square[] = {v[0], v[1], v[2], v[3]};
  transpose_square(square);
  return (square[0] + square[1]) + (square[2] + square[3]);
#endif
}

/// A tile that is short of keys repeats the last.
template <WeightType Type, int Queries>
[[gnu::always_inline]] inline void score_tile(const ScoreKeys& args, Index query, Index key,
                                              Index count, const char* data) {
  constexpr Index kSize = weight_size(Type);
  const float* const queries = args.queries.data + query * args.queries.stride;
  const char* keys[kTileKeys];
  REDSHANK_UNROLL
  for (int k = 0; k < kTileKeys; ++k)
    keys[k] = data + smaller(k, count - 1) * args.keys.depth * kSize;

  Vec sums[Queries][kTileKeys] = {};
  for_each_vector(args.keys.depth, [&](Index d, Index lanes) {
    Vec x[Queries];
    REDSHANK_UNROLL
    for (int q = 0; q < Queries; ++q) x[q] = load(queries + q * args.queries.stride + d, lanes);
    REDSHANK_UNROLL
    for (int k = 0; k < kTileKeys; ++k) {
      const Vec y = load_cached<Type>(keys[k] + d * kSize, lanes);
      REDSHANK_UNROLL
      for (int q = 0; q < Queries; ++q) accumulate(sums[q][k], x[q], y);
    }
  });

  REDSHANK_UNROLL
  for (int q = 0; q < Queries; ++q) {
    const Vec scores = sum_each(sums[q]) * args.scale;
    float* const to = args.scores.data + (query + q) * args.scores.stride + key;
    if (count == kTileKeys) [[likely]] {
      __builtin_memcpy(to, &scores, kTileKeys * sizeof(float));
    } else {
      store(to, scores, count);
    }
  }
}

template <WeightType Type>
[[gnu::flatten]] void score_keys_of(const ScoreKeys args) {
  for_each_run<Type>(args.keys, kTileKeys, [&](Index key, Index count, const char* data) {
    for_each_query_tile(args.query_count, [&](Index query, auto queries) {
      score_tile<Type, queries.kValue>(args, query, key, count, data);
    });
  });
}

/// A run of values, and the queries that they are added for.
struct Pass {
  Rows<const float> weights;
  Rows<float> totals;
  const char* values;
  Index count;
  Index depth;
};

template <WeightType Type, int Queries, int Vectors>
[[gnu::always_inline]] inline void mix_tile(const Pass& pass, Index column, Index lanes) {
  constexpr Index kSize = weight_size(Type);
  const auto total_at = [&](int q, Index v) {
    return pass.totals.data + q * pass.totals.stride + column + v * kLanes;
  };

  Vec sums[Queries][Vectors];
  REDSHANK_UNROLL
  for (int i = 0; i < Queries * Vectors; ++i)
    sums[i / Vectors][i % Vectors] = load(total_at(i / Vectors, i % Vectors), lanes);

  for (Index k = 0; k < pass.count; ++k) {
    Vec x[Queries];
    REDSHANK_UNROLL
    for (int q = 0; q < Queries; ++q) x[q] = splat(pass.weights.data[q * pass.weights.stride + k]);
    REDSHANK_UNROLL
    for (Index v = 0; v < Vectors; ++v) {
      const Vec y =
          load_cached<Type>(pass.values + (k * pass.depth + column + v * kLanes) * kSize, lanes);
      REDSHANK_UNROLL
      for (int q = 0; q < Queries; ++q) accumulate(sums[q][v], x[q], y);
    }
  }

  REDSHANK_UNROLL
  for (int i = 0; i < Queries * Vectors; ++i)
    store(total_at(i / Vectors, i % Vectors), sums[i / Vectors][i % Vectors], lanes);
}

template <WeightType Type>
[[gnu::flatten]] void mix_values_of(const MixValues args) {
  constexpr Index kWidth = Index{kTileVectors} * kLanes;
  const Index depth = args.values.depth;

  for_each_run<Type>(args.values, kValuesPerPass, [&](Index first, Index count, const char* data) {
    for_each_query_tile(args.query_count, [&](Index query, auto queries) {
      constexpr int kQueries = queries.kValue;
      const Pass pass{
          {args.weights.data + query * args.weights.stride + first, args.weights.stride},
          {args.totals.data + query * args.totals.stride, args.totals.stride},
          data,
          count,
          depth};
      Index done = 0;
      for (; done + kWidth <= depth; done += kWidth)
        mix_tile<Type, kQueries, kTileVectors>(pass, done, kLanes);
      for (; done < depth; done += kLanes)
        mix_tile<Type, kQueries, 1>(pass, done, smaller(kLanes, depth - done));
    });
  });
}

using Halves = uint16_t __attribute__((vector_size(kLanes * 2)));

inline Halves to_float16(Vec x) {
#ifdef __AVX2__
  return __builtin_bit_cast(Halves, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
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
  switch (args.keys.type) {
    case WeightType::Float32: score_keys_of<WeightType::Float32>(args); break;
    case WeightType::Float16: score_keys_of<WeightType::Float16>(args); break;
    case WeightType::BFloat16: score_keys_of<WeightType::BFloat16>(args); break;
  }
}

void mix_values(const MixValues& args) {
  switch (args.values.type) {
    case WeightType::Float32: mix_values_of<WeightType::Float32>(args); break;
    case WeightType::Float16: mix_values_of<WeightType::Float16>(args); break;
    case WeightType::BFloat16: mix_values_of<WeightType::BFloat16>(args); break;
  }
}

void narrow(const Narrow& args) {
  const float* const in = args.in;
  uint16_t* const out = args.out;
  for_each_vector(args.count, [&](Index i, Index lanes) {
    const Halves halves = to_float16(load(in + i, lanes));
    __builtin_memcpy(out + i, &halves, static_cast<size_t>(lanes) * sizeof(uint16_t));
  });
}

}  // namespace

const DecoderTable kDecoderTable{REDSHANK_DECODER_KERNELS(REDSHANK_KERNEL_ENTRY)};

}  // namespace redshank::kernels::REDSHANK_ISA
