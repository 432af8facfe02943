// Every 128 bits of a vector work for one pixel of the result: on its channels, or if it has only
// one, on four of its taps. So nothing is gathered element by element.

#include "kernels/image_vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

constexpr Index kFours = kLanes / 4;

/// Four elements from each of the starts. It only moves their bits.
inline Vec load_fours(const float* in, const Index (&starts)[kFours]) {
#if defined(__AVX512F__)
  const auto at = [&](int i) { return _mm_loadu_ps(in + starts[i]); };
  Vec v = _mm512_broadcast_f32x4(at(0));
  v = _mm512_mask_broadcast_f32x4(v, 0x00f0, at(1));
  v = _mm512_mask_broadcast_f32x4(v, 0x0f00, at(2));
  return _mm512_mask_broadcast_f32x4(v, 0xf000, at(3));
#elif defined(__AVX2__)
  return _mm256_loadu2_m128(in + starts[1], in + starts[0]);
#else
  return load(in + starts[0]);
#endif
}

inline void read_starts(const int32_t* from, Index (&starts)[kFours]) {
  REDSHANK_UNROLL
  for (Index i = 0; i < kFours; ++i) starts[i] = from[i];
}

inline Vec add_product(Vec sum, Vec a, Vec b) { return mul_add(a, b, sum); }
inline Ints add_product(Ints sum, Ints a, Ints b) { return sum + a * b; }

inline Vec finished(Vec sum) { return sum; }
inline Ints finished(Ints sum) {
  return (sum + (1 << (ResampleRow::kFractionBits - 1))) >> ResampleRow::kFractionBits;
}

/// `Taps` is their number, or 0 for any.
template <typename T, int Channels, int Taps>
[[gnu::flatten]] void resample_pixels(const ResampleRow args) {
  using V = VectorOf<T>;
  struct Packed {
    static constexpr int at(int i) { return (i / Channels * 4 + i % Channels) % kLanes; }
  };
  const auto* const in = static_cast<const float*>(args.in);
  const Index taps = Taps != 0 ? Taps : args.taps;

  for (Index x = 0; x < args.count; x += kFours) {
    Index starts[kFours];
    read_starts(args.starts + x, starts);

    V sums[2] = {};
    const T* weights = static_cast<const T*>(args.weights) + x * 4;
    for (Index t = 0; t < taps; t += 4, weights += args.weights_stride) {
      const V four = vector_at(weights);
      unrolled<4>([&]<int J>() {
        if (t + J >= taps) return;
        sums[J % 2] = add_product(sums[J % 2], as<V>(load_fours(in + (t + J) * Channels, starts)),
                                  shuffle<InBlocks<J, J, J, J>>(four, four));
      });
    }
    const V sum = finished(sums[0] + sums[1]);
    write(static_cast<T*>(args.out) + x * Channels, shuffle<Packed>(sum, sum));
  }
}

template <typename T>
[[gnu::flatten]] void resample_elements(const ResampleRow args) {
  using V = VectorOf<T>;
  struct InOrder {
    static constexpr int at(int i) { return i % kFours * 4 + i / kFours; }
  };
  const auto add_pairs = [](V a, V b) {
    return shuffle<InBlocks<0, 2, 4, 6>>(a, b) + shuffle<InBlocks<1, 3, 5, 7>>(a, b);
  };

  for (Index x = 0; x < args.count; x += kLanes) {
    V sums[4] = {};
    const T* weights = static_cast<const T*>(args.weights) + x * 4;
    for (Index t = 0; t < args.taps; t += 4, weights += args.weights_stride) {
      REDSHANK_UNROLL
      for (Index v = 0; v < 4; ++v) {
        Index starts[kFours];
        read_starts(args.starts + x + v * kFours, starts);
        const V weight = vector_at(weights + v * kLanes);
        const auto elements = as<V>(load_fours(static_cast<const float*>(args.in) + t, starts));
        // An element that has no weight may be a NaN.
        sums[v] = add_product(sums[v], weight != 0 ? elements : V{}, weight);
      }
    }
    const V sum = finished(add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3])));
    write(static_cast<T*>(args.out) + x, shuffle<InOrder>(sum, sum));
  }
}

}  // namespace

void resample_row(const ResampleRow& args) {
  with_channels(args.channels, [&]<int Channels>() {
    if constexpr (Channels == 1) {
      args.fixed_point ? resample_elements<int32_t>(args) : resample_elements<float>(args);
    } else if (args.fixed_point) {
      resample_pixels<int32_t, Channels, 0>(args);
    } else if (args.taps == 2) {
      resample_pixels<float, Channels, 2>(args);
    } else if (args.taps == 4) {
      resample_pixels<float, Channels, 4>(args);
    } else {
      resample_pixels<float, Channels, 0>(args);
    }
  });
}

}  // namespace redshank::kernels::REDSHANK_ISA
