// Every 128 bits of a vector work for one pixel of the result: on its channels, or if it has only
// one, on four of its taps. So nothing is gathered element by element.

#include "kernels/image_vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

using Form = ResampleRow::Form;

constexpr Index kFours = kLanes / 4;

/// Where a vector's pixels start in a row.
template <typename In>
class Starts {
 public:
  Starts(const void* row, const int32_t* starts) {
    REDSHANK_UNROLL
    for (Index i = 0; i < kFours; ++i) starts_[i] = static_cast<const In*>(row) + starts[i];
  }

  /// Sixteen bytes from each, at an offset in elements.
  [[nodiscard]] Bits load(Index offset) const {
#ifdef __AVX2__
    const auto two = [&](int i) {
      return _mm256_set_m128i(read<__m128i>(starts_[i + 1] + offset),
                              read<__m128i>(starts_[i] + offset));
    };
#endif
#if defined(__AVX512F__)
    return as<Bits>(_mm512_inserti64x4(_mm512_castsi256_si512(two(0)), two(2), 1));
#elif defined(__AVX2__)
    return as<Bits>(two(0));
#else
    return read<Bits>(starts_[0] + offset);
#endif
  }

 private:
  const In* starts_[kFours];
};

/// Four bytes of every 128 bits, each in a lane.
template <int First>
inline Ints four_bytes(Bits blocks) {
  struct Picked {
    static constexpr int at(int i) { return i / 16 * 16 + First + i % 16 / 4; }
  };
  return as<Ints>(shuffle<Picked>(as<Bytes>(blocks), as<Bytes>(blocks))) & 0xff;
}

/// The types of a form, and its arithmetic.
template <Form>
struct Arithmetic {
  using In = float;
  using Sum = float;

  template <int First>
  static Vec elements(const Starts<In>& starts, Index offset) {
    return from_bits(starts.load(offset + First));
  }
  static Vec add(Vec sum, Vec a, Vec b) { return mul_add(a, b, sum); }
  static Vec finish(Vec sum) { return sum; }
};

template <>
struct Arithmetic<Form::Bytes> : Arithmetic<Form::Reals> {
  using In = uint8_t;

  template <int First>
  static Vec elements(const Starts<In>& starts, Index offset) {
    return to_reals(four_bytes<First>(starts.load(offset)));
  }
};

template <>
struct Arithmetic<Form::FixedPoint> {
  using In = uint8_t;
  using Sum = int32_t;

  template <int First>
  static Ints elements(const Starts<In>& starts, Index offset) {
    return four_bytes<First>(starts.load(offset));
  }
  static Ints add(Ints sum, Ints a, Ints b) { return sum + a * b; }
  static Ints finish(Ints sum) {
    return (sum + (1 << (ResampleRow::kFractionBits - 1))) >> ResampleRow::kFractionBits;
  }
};

/// `Taps` is their number, or 0 for any.
template <typename Of, int Channels, int Taps>
[[gnu::flatten, gnu::noinline]] void resample_pixels(const ResampleRow args) {
  using Sum = Of::Sum;
  struct Packed {
    static constexpr int at(int i) { return (i / Channels * 4 + i % Channels) % kLanes; }
  };
  const Index taps = Taps != 0 ? Taps : args.taps;

  for (Index x = 0; x < args.count; x += kFours) {
    const Starts<typename Of::In> starts(args.in, args.starts + x);
    VectorOf<Sum> sums[2] = {};
    const Sum* weights = static_cast<const Sum*>(args.weights) + x * 4;
    for (Index t = 0; t < taps; t += 4, weights += args.weights_stride) {
      const VectorOf<Sum> four = vector_at(weights);
      unrolled<4>([&]<int J>() __attribute__((always_inline)) {
        if (t + J >= taps) return;
        sums[J % 2] =
            Of::add(sums[J % 2], Of::template elements<J * Channels>(starts, t * Channels),
                    shuffle<InBlocks<J, J, J, J>>(four, four));
      });
    }
    const VectorOf<Sum> sum = Of::finish(sums[0] + sums[1]);
    write(static_cast<Sum*>(args.out) + x * Channels, shuffle<Packed>(sum, sum));
  }
}

template <typename Of>
[[gnu::flatten, gnu::noinline]] void resample_elements(const ResampleRow args) {
  using Sum = Of::Sum;
  using V = VectorOf<Sum>;
  struct InOrder {
    static constexpr int at(int i) { return i % kFours * 4 + i / kFours; }
  };
  const auto add_pairs = [](V a, V b) {
    return shuffle<InBlocks<0, 2, 4, 6>>(a, b) + shuffle<InBlocks<1, 3, 5, 7>>(a, b);
  };

  for (Index x = 0; x < args.count; x += kLanes) {
    V sums[4] = {};
    REDSHANK_UNROLL
    for (Index v = 0; v < 4; ++v) {
      const Starts<typename Of::In> starts(args.in, args.starts + x + v * kFours);
      const Sum* weights = static_cast<const Sum*>(args.weights) + x * 4 + v * kLanes;
      for (Index t = 0; t < args.taps; t += 4, weights += args.weights_stride) {
        const V weight = vector_at(weights);
        V elements = Of::template elements<0>(starts, t);
        // An element that has no weight may be a NaN.
        if constexpr (kIsReal<typename Of::In>) elements = weight != 0 ? elements : V{};
        sums[v] = Of::add(sums[v], elements, weight);
      }
    }
    const V sum = Of::finish(add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3])));
    write(static_cast<Sum*>(args.out) + x, shuffle<InOrder>(sum, sum));
  }
}

template <typename Of>
void resample_as(const ResampleRow& args) {
  with_channels(args.channels, [&]<int Channels>() {
    if constexpr (Channels == 1) {
      resample_elements<Of>(args);
    } else if (args.taps == 2) {
      resample_pixels<Of, Channels, 2>(args);
    } else if (args.taps == 4) {
      resample_pixels<Of, Channels, 4>(args);
    } else {
      resample_pixels<Of, Channels, 0>(args);
    }
  });
}

}  // namespace

void resample_row(const ResampleRow& args) {
  switch (args.form) {
    case Form::Reals: resample_as<Arithmetic<Form::Reals>>(args); break;
    case Form::Bytes: resample_as<Arithmetic<Form::Bytes>>(args); break;
    case Form::FixedPoint: resample_as<Arithmetic<Form::FixedPoint>>(args); break;
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
