#include "kernels/image_vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// Gives each pixel the channels that ReorderPixels picks.
class Reordering {
 public:
  explicit Reordering(const uint8_t (&picks)[4]) {
    uint32_t first = 0;
    for (int c = 0; c < 4; ++c) {
      if (picks[c] == ReorderPixels::kOpaque) opaque_ |= 0xffU << (8 * c);
      first |= uint32_t{picks[c] % 4U} << (8 * c);
    }
    Bits starts{};
    REDSHANK_UNROLL
    for (uint32_t lane = 0; lane < kLanes; ++lane) starts[lane] = lane * 0x04040404U;
    places_ = as<Bytes>(starts + first);
  }

  Bits operator()(Bits pixels) const {
#if defined(__AVX2__)
    return as<Bits>(REDSHANK_AVX(shuffle_epi8)(as<Raw>(pixels), as<Raw>(places_))) | opaque_;
#elif defined(__aarch64__)
    return as<Bits>(vqtbl1q_u8(as<Bytes>(pixels), places_)) | opaque_;
#else
    Bits result = opaque_;
    REDSHANK_UNROLL
    for (int c = 0; c < 4; ++c) result |= as<Bits>(channel_of(pixels, places_[c])) << (8 * c);
    return result;
#endif
  }

 private:
  Bytes places_{};
  Bits opaque_{};
};

/// Stores a block of pixels, of which pixels(offset) gives a vector.
template <int Channels, typename Pixels>
void store_block(Pixel<Channels>* out, Pixels pixels) {
  const Bits v[4] = {pixels(0), pixels(kLanes), pixels(2 * kLanes), pixels(3 * kLanes)};
  if constexpr (Channels == 1) {
    write(out, narrow_to_bytes(v[0] & 0xffU, v[1] & 0xffU, v[2] & 0xffU, v[3] & 0xffU));
  } else {
    REDSHANK_UNROLL
    for (Index i = 0; i < 4; ++i) store_pixels(out + i * kLanes, v[i]);
  }
}

template <int Channels, int Span>
void project_as(const ProjectPixels& args) {
  const auto weigh = [first = args.weights[0], second = args.weights[1],
                      third = args.weights[2]](Bits pixels) {
    return channel_of(pixels, 0) * first + channel_of(pixels, 1) * second +
           channel_of(pixels, 2) * third;
  };
  const bool both = args.pixels == ProjectPixels::Pixels::SumOfPair;
  const auto sum = [=](const Pixel<Channels>* in) {
    const Bits low = load_pixels(in);
    if constexpr (Span == 1) {
      return weigh(low);
    } else {
      const Bits high = load_pixels(in + kLanes);
      const Ints even = weigh(shuffle<EverySecond<0>>(low, high));
      return both ? even + weigh(shuffle<EverySecond<1>>(low, high)) : even;
    }
  };

  const auto block = [sum, bias = args.bias, shift = filled(args.shift)](
                         uint8_t* out, const Pixel<Channels * Span>* in) {
    Ints values[4];
    REDSHANK_UNROLL
    for (Index v = 0; v < 4; ++v)
      values[v] = (sum(as_pixels<Channels>(in[v * kLanes].channels)) + bias) >> shift;
    store_saturated(out, values);
  };
  map_blocks<kBlock>(args.count, block, args.out, as_pixels<Channels * Span>(args.in));
}

/// The matrix of a DecodeYuv, in registers.
class Decoder {
 public:
  struct Chroma {
    Ints terms[3];
  };

  explicit Decoder(const DecodeYuv& args) : black_(filled(args.black)), luma_(filled(args.luma)) {
    for (int c = 0; c < 3; ++c) {
      from_u_[c] = filled(args.from_u[c]);
      from_v_[c] = filled(args.from_v[c]);
      bias_[c] = filled((1 << (DecodeYuv::kShift - 1)) - 128 * (args.from_u[c] + args.from_v[c]) -
                        args.black * args.luma);
    }
  }

  [[nodiscard]] Chroma chroma(Ints u, Ints v) const {
    const auto term = [&](int c) { return u * from_u_[c] + v * from_v_[c] + bias_[c]; };
    return {{term(0), term(1), term(2)}};
  }

  [[nodiscard]] Bits pixels(Ints y, const Chroma& chroma) const {
    const Ints luma = greater(y, black_) * luma_;
    const auto channel = [&](int c) { return (luma + chroma.terms[c]) >> DecodeYuv::kShift; };
    return to_pixels(channel(0), channel(1), channel(2), filled(int32_t{255}));
  }

  /// Each lane has two pixels that share their chroma.
  template <int PairBytes>
  void store_pairs(Pixel<PairBytes>* out, Ints first_y, Ints second_y, Ints u, Ints v) const {
    const Chroma shared = chroma(u, v);
    const Bits first = pixels(first_y, shared);
    const Bits second = pixels(second_y, shared);
    auto* const to = as_pixels<PairBytes / 2>(out->channels);
    store_pixels(to, shuffle<InTurn<0>>(first, second));
    store_pixels(to + kLanes, shuffle<InTurn<kLanes / 2>>(first, second));
  }

 private:
  template <int From>
  struct InTurn {
    static constexpr int at(int i) { return From + i / 2 + i % 2 * kLanes; }
  };

  Ints black_;
  Ints luma_;
  Ints from_u_[3]{};
  Ints from_v_[3]{};
  Ints bias_[3]{};
};

template <int Channels>
void decode_as(const DecodeYuv& args) {
  using Pair = Pixel<2 * Channels>;
  const Decoder decoder(args);
  const auto map_pairs = [&](auto block, auto... in) {
    map_blocks<kLanes>(args.count / 2, block, as_pixels<2 * Channels>(args.out), in...);
  };

  const auto full = [=](Pixel<Channels>* out, const uint8_t* y, const uint8_t* u,
                        const uint8_t* v) {
    store_pixels(out, decoder.pixels(load_ints(y), decoder.chroma(load_ints(u), load_ints(v))));
  };
  const auto halved = [=](Pair* out, const Pixel<2>* y, const uint8_t* u, const uint8_t* v) {
    const Bits luma = load_pixels(y);
    decoder.store_pairs(out, channel_of(luma, 0), channel_of(luma, 1), load_ints(u), load_ints(v));
  };
  const auto paired = [=](Pair* out, const Pixel<2>* y, const Pixel<2>* uv) {
    const Bits luma = load_pixels(y);
    const Bits chroma = load_pixels(uv);
    decoder.store_pairs(out, channel_of(luma, 0), channel_of(luma, 1), channel_of(chroma, 0),
                        channel_of(chroma, 1));
  };
  const auto packed = [=, first = args.layout == DecodeYuv::Layout::Yuyv ? 0 : 1](
                          Pair* out, const Pixel<4>* in) {
    const Bits luma = load_pixels(in) >> (8 * first);
    const Bits chroma = load_pixels(in) >> (8 - 8 * first);
    decoder.store_pairs(out, channel_of(luma, 0), channel_of(luma, 2), channel_of(chroma, 0),
                        channel_of(chroma, 2));
  };

  switch (args.layout) {
    case DecodeYuv::Layout::Full:
      return map_blocks<kLanes>(args.count, full, as_pixels<Channels>(args.out), args.y, args.u,
                                args.v);
    case DecodeYuv::Layout::Halved: return map_pairs(halved, as_pixels<2>(args.y), args.u, args.v);
    case DecodeYuv::Layout::Paired:
      return map_pairs(paired, as_pixels<2>(args.y), as_pixels<2>(args.u));
    default: return map_pairs(packed, as_pixels<4>(args.y));
  }
}

}  // namespace

void bound_pixels(const BoundPixels& args) {
  with_channels(args.channels, [&]<int Channels>() {
    constexpr uint32_t kUsed = ~uint32_t{0} >> (32 - 8 * Channels);
    const auto low = as<Bytes>(filled(read<uint32_t>(args.low) & kUsed));
    const auto high = as<Bytes>(filled(read<uint32_t>(args.high) | ~kUsed));
    const auto block = [=](Pixel<1>* out, const Pixel<Channels>* in) {
      store_block(out, [=](Index offset) {
        const auto x = as<Bytes>(load_pixels(in + offset));
        return as<Bits>(as<Bits>((greater(x, low) ^ x) | (lesser(x, high) ^ x)) == 0);
      });
    };
    map_blocks<kBlock>(args.count, block, as_pixels<1>(args.out), as_pixels<Channels>(args.in));
  });
}

void reorder_pixels(const ReorderPixels& args) {
  const Reordering reorder(args.picks);
  with_channels(args.in_channels, [&]<int From>() {
    with_channels(args.out_channels, [&]<int To>() {
      const auto block = [=](Pixel<To>* out, const Pixel<From>* in) {
        store_block(out, [=](Index offset) { return reorder(load_pixels(in + offset)); });
      };
      map_blocks<kBlock>(args.count, block, as_pixels<To>(args.out), as_pixels<From>(args.in));
    });
  });
}

void halve_pixels(const HalvePixels& args) {
  with_channels(args.channels, [&]<int Channels>() {
    const auto block = [](Pixel<Channels>* out, const Pixel<2 * Channels>* in) {
      store_block(out, [=](Index offset) {
        if constexpr (Channels <= 2) {
          return load_pixels(in + offset);
        } else {
          const auto* const from = as_pixels<Channels>(in[offset].channels);
          return shuffle<EverySecond<0>>(load_pixels(from), load_pixels(from + kLanes));
        }
      });
    };
    map_blocks<kBlock>(args.count, block, as_pixels<Channels>(args.out),
                       as_pixels<2 * Channels>(args.in));
  });
}

void merge_planes(const MergePlanes& args) {
  with_channels(args.channels, [&]<int Channels>() {
    const auto block = [](Pixel<Channels>* out, const auto*... in) {
      const uint8_t* const planes[] = {in...};
      Bits pixels{};
      REDSHANK_UNROLL
      for (int c = 0; c < Channels; ++c) pixels |= spread_bytes(planes[c]) << (8 * c);
      store_pixels(out, pixels);
    };
    const auto plane = [&](int c) { return args.planes[c % Channels]; };
    map_blocks<kLanes>(args.count, block, as_pixels<Channels>(args.out), plane(0), plane(1),
                       plane(2), plane(3));
  });
}

void project_pixels(const ProjectPixels& args) {
  if (args.pixels == ProjectPixels::Pixels::Each) {
    args.channels == 3 ? project_as<3, 1>(args) : project_as<4, 1>(args);
  } else {
    args.channels == 3 ? project_as<3, 2>(args) : project_as<4, 2>(args);
  }
}

void decode_yuv(const DecodeYuv& args) {
  args.channels == 3 ? decode_as<3>(args) : decode_as<4>(args);
}

}  // namespace redshank::kernels::REDSHANK_ISA
