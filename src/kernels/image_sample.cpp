// Each lane works for one pixel of the result. A tap is fetched as words of four bytes, which for
// an image of bytes is one load for all of its channels.

#include "kernels/image_vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// Element i is the T at offset places[i]. The processors' own gathers are no faster than this, and
/// on many are slower.
template <typename T, int... Done>
[[gnu::always_inline]] inline VectorOf<T> gather(const uint8_t* base, const int32_t* places) {
  if constexpr (sizeof...(Done) == kLanesOf<T>) {
    return VectorOf<T>{read<T>(base + places[Done])...};
  } else {
    // Each offset is loaded as it is needed, which is cheaper than keeping or moving it.
    return gather<T, Done..., sizeof...(Done)>(base,
                                               sizeof...(Done) == 0 ? opaque(places) : places);
  }
}

/// The offsets of a vector's pixels in an image.
class Offsets {
 public:
  Offsets() = default;
  explicit Offsets(Ints offsets) { write(places_, offsets); }

  /// The words that start at each, two to a load.
  template <int Count>
  void fetch(const uint8_t* base, Bits (&words)[Count]) const {
#pragma GCC unroll 2
    for (Index w = 0; w + 1 < Count; w += 2) {
      const auto low = as<Bits>(gather<uint64_t>(base + 4 * w, places_));
      const auto high = as<Bits>(gather<uint64_t>(base + 4 * w, places_ + kLanes / 2));
      words[w] = shuffle<EverySecond<0>>(low, high);
      words[w + 1] = shuffle<EverySecond<1>>(low, high);
    }
    if constexpr (Count % 2 == 1)
      words[Count - 1] = gather<uint32_t>(base + Index{4} * (Count - 1), places_);
  }

 private:
  int32_t places_[kLanes];
};

/// For numbers well within int32.
inline Vec round_down(Vec x) {
#if defined(__AVX512F__)
  return _mm512_floor_ps(x);
#elif defined(__AVX2__)
  return _mm256_floor_ps(x);
#else
  return to_reals(to_floor(x));
#endif
}

/// The taps of a vector of positions on one axis.
template <int Taps>
struct Axis {
  Axis() = default;
  explicit Axis(Vec position) {
    constexpr auto kFar = static_cast<float>(2 * SamplePixels::kMostSide);
    position = at_most(position > -kFar ? position : splat(-kFar), splat(kFar));
    if constexpr (Taps == 1) {
      first = to_nearest(position);
      weights[0] = splat(1);
    } else {
      const Vec floor = round_down(position);
      const Vec after = position - floor;
      const Vec before = 1 - after;
      first = __builtin_convertvector(floor, Ints) - (Taps / 2 - 1);
      if constexpr (Taps == 2) {
        weights[0] = before;
        weights[1] = after;
      } else {
        const auto inner = [](Vec d) { return (1.25F * d - 2.25F) * d * d + 1; };
        weights[0] = -0.75F * after * before * before;
        weights[1] = inner(after);
        weights[2] = inner(before);
        weights[3] = -0.75F * before * after * after;
      }
    }
  }

  Ints first;
  Vec weights[Taps];
};

/// The places within [0, size) that stand for some that may be outside it.
[[gnu::noinline]] Ints fold_inside(Ints places, int32_t size, Outside outside) {
  if (outside == Outside::Constant || outside == Outside::Replicate || size == 1)
    return clamped(places, 0, size - 1);

  const int32_t period = outside == Outside::Reflect ? 2 * size : 2 * size - 2;
  Ints phase = places - to_floor(to_reals(places) / static_cast<float>(period)) * period;
  phase = phase < 0 ? phase + period : phase;
  return phase < size ? phase : (outside == Outside::Reflect ? period - 1 : period) - phase;
}

template <typename T, int Channels, int Taps>
class Sampler {
 public:
  explicit Sampler(const SamplePixels& args)
      : args_(args),
        width_(static_cast<int32_t>(args.width)),
        height_(static_cast<int32_t>(args.height)),
        stride_(static_cast<int32_t>(args.image.stride)),
        last_word_(width_ * kPixelBytes < 4 ? 0 : width_ * kPixelBytes - 4),
        last_column_(width_ - (4 * kRowWords + kPixelBytes - 1) / kPixelBytes) {}

  struct Out {
    T channels[Channels];
  };

  /// From a position to its pixel is a chain of about 100 cycles, too long for a processor to
  /// overlap with the next vector's. So each of its three stages is done for several vectors in
  /// turn.
  void operator()(Out* out, const float* xs, const float* ys) const {
    Axis<Taps> x[kVectors];
    Axis<Taps> y[kVectors];
    Offsets corners[kVectors];
    bool is_inside[kVectors];
#pragma GCC unroll 1
    for (Index v = 0; v < kVectors; ++v) {
      x[v] = Axis<Taps>(load(xs + v * kLanes));
      y[v] = Axis<Taps>(load(ys + v * kLanes));
      corners[v] = Offsets(as<Ints>(as<Bits>(y[v].first) * static_cast<uint32_t>(stride_) +
                                    as<Bits>(x[v].first * kPixelBytes)));

      // Each of these differences is negative in the lanes where it shows something.
      const Ints reaches_out =
          x[v].first | y[v].first | (last_column_ - x[v].first) | (height_ - Taps - y[v].first);
      is_inside[v] = !any(reaches_out >> 31);
    }

    Channel sums[kVectors];
#pragma GCC unroll 1
    for (Index v = 0; v < kVectors; ++v)
      sums[v] = is_inside[v] ? inside(x[v], y[v], corners[v]) : outside(x[v], y[v]);

    if constexpr (Channels == 1 && !kIsReal<T>) {
      for (Index v = 0; v < kVectors; v += 4) {
        const auto rounded = [&](Index i) { return to_nearest(sums[v + i].of[0]); };
        store_saturated(out[v * kLanes].channels, {rounded(0), rounded(1), rounded(2), rounded(3)});
      }
    } else {
#pragma GCC unroll 1
      for (Index v = 0; v < kVectors; ++v) store_channels(out + v * kLanes, sums[v]);
    }
  }

  static constexpr Index kVectors = 8;

 private:
  static constexpr int kPixelBytes = Channels * sizeof(T);
  static constexpr int kWords = (kPixelBytes + 3) / 4;
  static constexpr int kRowWords = (Taps * kPixelBytes + 3) / 4;

  struct Channel {
    Vec of[Channels];
  };

  /// Element i of those that the words hold.
  static Vec element(const Bits* words, int i) {
    constexpr int kBits = 8 * sizeof(T);
    const Bits word = words[i * kBits / 32];
    const int low = i * kBits % 32;
    if constexpr (kIsReal<T>) {
      return from_bits(word);
    } else if constexpr (kIsSigned<T>) {
      return to_reals(as<Ints>(word << (32 - kBits - low)) >> (32 - kBits));
    } else {
      return to_reals(as<Ints>(word >> low & kGreatest<T>));
    }
  }

  static void add(Channel& sums, Vec weight, const Channel& term) {
    REDSHANK_UNROLL
    for (int c = 0; c < Channels; ++c) sums.of[c] = mul_add(term.of[c], weight, sums.of[c]);
  }

  static Channel pixel_in(const Bits* words, int pixel) {
    Channel channels;
    REDSHANK_UNROLL
    for (int c = 0; c < Channels; ++c) channels.of[c] = element(words, pixel * Channels + c);
    return channels;
  }

  [[nodiscard]] Channel constant() const {
    Channel channels;
    for (int c = 0; c < Channels; ++c) channels.of[c] = splat(args_.constant[c]);
    return channels;
  }

  /// The taps of a row lie together, so they share words.
  [[nodiscard]] Channel inside(const Axis<Taps>& x, const Axis<Taps>& y,
                               const Offsets& corners) const {
    Channel sums{};
#pragma GCC unroll 2
    for (int j = 0; j < Taps; ++j) {
      Bits words[kRowWords];
      corners.fetch(args_.image.data + j * args_.image.stride, words);

      Channel row_sums{};
      REDSHANK_UNROLL
      for (int i = 0; i < Taps; ++i) add(row_sums, x.weights[i], pixel_in(words, i));
      add(sums, y.weights[j], row_sums);
    }
    return sums;
  }

  [[nodiscard]] Channel outside(const Axis<Taps>& x, const Axis<Taps>& y) const {
    const Ints misses = (x.first + Taps - 1) | (y.first + Taps - 1) | (width_ - 1 - x.first) |
                        (height_ - 1 - y.first);
    return args_.outside == Outside::Constant && !any(~misses >> 31) ? constant() : at_edge(x, y);
  }

  /// The same sums, with every tap folded into the image, and no word read past the end of a row.
  [[nodiscard, gnu::noinline]] Channel at_edge(const Axis<Taps>& x, const Axis<Taps>& y) const {
    Ints columns[Taps];
    for (int i = 0; i < Taps; ++i) columns[i] = fold_inside(x.first + i, width_, args_.outside);

    Channel sums{};
#pragma GCC unroll 1
    for (int j = 0; j < Taps; ++j) {
      const Ints row = fold_inside(y.first + j, height_, args_.outside);
      Channel row_sums{};
#pragma GCC unroll 1
      for (int i = 0; i < Taps; ++i) {
        Channel pixel = fetch(row, columns[i]);
        if (args_.outside == Outside::Constant) {
          const Ints moved = (row ^ (y.first + j)) | (columns[i] ^ (x.first + i));
          for (int c = 0; c < Channels; ++c)
            pixel.of[c] = moved != 0 ? splat(args_.constant[c]) : pixel.of[c];
        }
        add(row_sums, x.weights[i], pixel);
      }
      add(sums, y.weights[j], row_sums);
    }
    return sums;
  }

  [[nodiscard]] Channel fetch(Ints row, Ints column) const {
    Bits words[kWords];
#pragma GCC unroll 1
    for (int w = 0; w < kWords; ++w) {
      const Ints wanted = column * kPixelBytes + 4 * w;
      const Ints allowed = lesser(wanted, filled(last_word_));
      Bits word[1];
      Offsets(row * stride_ + allowed).fetch(args_.image.data, word);
      words[w] = word[0] >> as<Bits>(8 * (wanted - allowed));
    }
    return pixel_in(words, 0);
  }

  static void store_channels(Out* out, const Channel& sums) {
    if constexpr (sizeof(T) == 1) {
      const auto channel = [&](int c) { return to_nearest(sums.of[c % Channels]); };
      store_pixels(as_pixels<Channels>(out->channels),
                   to_pixels(channel(0), channel(1), channel(2), channel(3)));
    } else {
      for (int c = 0; c < Channels; ++c) {
        const auto values = [&] {
          if constexpr (kIsReal<T>) {
            return sums.of[c];
          } else {
            return clamped(to_nearest(sums.of[c]), kLeast<T>, kGreatest<T>);
          }
        }();
        for (int i = 0; i < kLanes; ++i) out[i].channels[c] = static_cast<T>(values[i]);
      }
    }
  }

  SamplePixels args_;
  int32_t width_;
  int32_t height_;
  int32_t stride_;
  int32_t last_word_;    // the greatest offset in a row at which four bytes may be read
  int32_t last_column_;  // the greatest first tap whose words all lie in its row
};

template <typename T, int Channels, int Taps>
void sample_as(const SamplePixels& args) {
  using Chosen = Sampler<T, Channels, Taps>;
  map_blocks<Chosen::kVectors * kLanes>(
      args.count, Chosen(args), static_cast<typename Chosen::Out*>(args.out), args.xs, args.ys);
}

}  // namespace

void trace_line(const TraceLine& arguments) {
  const TraceLine args = arguments;
  const bool divides = args.origin[2] != 1 || args.step[2] != 0;
  Vec places{};
  for (int i = 0; i < kLanes; ++i) places[i] = static_cast<float>(i);

  for_each_vector(args.count, [&](Index i, Index lanes) {
    const auto along = [&](int axis) {
      const Vec p = mul_add(places, args.step[axis], splat(args.origin[axis]));
      return divides ? p / mul_add(places, args.step[2], splat(args.origin[2])) : p;
    };
    store(args.xs + i, along(0), lanes);
    store(args.ys + i, along(1), lanes);
    places += kLanes;
  });
}

void sample_pixels(const SamplePixels& args) {
  with_depth(args.depth, [&]<typename T>() {
    with_channels(args.channels, [&]<int Channels>() {
      switch (args.taps) {
        case 1: return sample_as<T, Channels, 1>(args);
        case 2: return sample_as<T, Channels, 2>(args);
        default: return sample_as<T, Channels, 4>(args);
      }
    });
  });
}

}  // namespace redshank::kernels::REDSHANK_ISA
