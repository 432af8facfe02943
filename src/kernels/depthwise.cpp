// Depthwise convolution, on strips of output pixels by one vector of channels.

#include "kernels/epilogue.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

// Eight sums hide a multiply-add's latency, and leave registers for a row of up to seven weights.
constexpr int kStrip = 8;

/// The sums of up to kStrip pixels, from pixel `x` on.
struct Strip {
  Vec sums[kStrip];

  [[gnu::always_inline]] explicit Strip(Vec bias) {
    REDSHANK_UNROLL
    for (Vec& sum : sums) sum = bias;
  }

  [[gnu::always_inline]] void finish(const RegisterEpilogue& epilogue, Rows<float> out, Index x,
                                     Index pixels, Index channel, Index lanes) const {
    float* to = out.data + x * out.stride + channel;
    REDSHANK_UNROLL
    for (int i = 0; i < kStrip; ++i, to = opaque(to + out.stride)) {
      if (i < pixels) store(to, epilogue(sums[i], x + i, channel, lanes), lanes);
    }
  }
};

/// Any filter, with one load for each multiply-add.
void general_strip(const Depthwise& args, Index x, Index pixels) {
  const RegisterEpilogue epilogue(args.epilogue);

  for_each_vector(args.channels, [&](Index channel, Index lanes) {
    Strip strip(load_bias(args.epilogue, channel, lanes));
    for (Index i = 0; i < args.height; ++i) {
      if (args.input_rows[i] == nullptr) continue;
      const float* const row = args.input_rows[i] + channel;

      for (Index j = 0; j < args.width; ++j) {
        const Vec weight =
            load(args.weights.data + (i * args.width + j) * args.weights.stride + channel, lanes);
        Index p = x * args.stride + j * args.dilation - args.padding;
        REDSHANK_UNROLL
        for (Vec& sum : strip.sums) {
          if (p >= 0 && p < args.input_width) {
            sum = mul_add(load(row + p * args.pixel_stride, lanes), weight, sum);
          }
          p += args.stride;
        }
      }
    }
    strip.finish(epilogue, args.out, x, pixels, channel, lanes);
  });
}

/// An undilated filter. Each input pixel is loaded once and added to every sum that needs it. At
/// the edges, bit p of `present` tells whether the strip's input pixel p exists.
template <int Width, int Stride, bool Edge>
[[gnu::flatten]] void sliding_strip(const Depthwise& args, Index x, Index pixels,
                                    uint32_t present) {
  constexpr int kSpan = (kStrip - 1) * Stride + Width;
  const RegisterEpilogue epilogue(args.epilogue);
  const Index pixel_stride = args.pixel_stride;
  const Index first = (x * Stride - args.padding) * pixel_stride;

  for (Index next = 0; next < args.channels; next += kLanes) {
    const Index channel = smaller(next, args.channels - kLanes);  // the last vector overlaps
    Strip strip(load_bias(args.epilogue, channel));

    for (Index i = 0; i < args.height; ++i) {
      const float* const row = args.input_rows[i];
      if (row == nullptr) continue;

      Vec weights[Width];
      const float* const filter = args.weights.data + i * Width * args.weights.stride + channel;
      REDSHANK_UNROLL
      for (int j = 0; j < Width; ++j) weights[j] = load(filter + j * args.weights.stride);

      Index offset = first + channel;
      REDSHANK_UNROLL
      for (int p = 0; p < kSpan; ++p, offset = opaque(offset + pixel_stride)) {
        if (Edge && (present >> p & 1U) == 0) continue;

        const Vec value = load(row + offset);
        REDSHANK_UNROLL
        for (int o = 0; o < kStrip; ++o) {
          const int j = p - o * Stride;
          if (j >= 0 && j < Width) accumulate(strip.sums[o], value, weights[j]);
        }
      }
    }
    strip.finish(epilogue, args.out, x, Edge ? pixels : kStrip, channel, kLanes);
  }
}

template <int Width, int Stride>
void sliding_strip(const Depthwise& args, Index x, Index pixels) {
  constexpr Index kSpan = (kStrip - 1) * Stride + Width;
  const Index start = x * Stride - args.padding;
  if (pixels == kStrip && start >= 0 && start + kSpan <= args.input_width) {
    sliding_strip<Width, Stride, false>(args, x, pixels, 0);
    return;
  }

  const auto lowest = [](Index count) { return count > 0 ? (1U << smaller(count, kSpan)) - 1 : 0; };
  sliding_strip<Width, Stride, true>(args, x, pixels,
                                     lowest(args.input_width - start) & ~lowest(-start));
}

using StripFunction = void (*)(const Depthwise&, Index x, Index pixels);

template <int Stride>
StripFunction choose_for_stride(Index width) {
  switch (width) {
    case 3: return sliding_strip<3, Stride>;
    case 5: return sliding_strip<5, Stride>;
    case 7: return sliding_strip<7, Stride>;
    default: return general_strip;
  }
}

StripFunction choose(const Depthwise& args) {
  if (args.dilation != 1 || args.stride > 2 || args.channels < kLanes) return general_strip;
  return args.stride == 1 ? choose_for_stride<1>(args.width) : choose_for_stride<2>(args.width);
}

}  // namespace

void depthwise(const Depthwise& args) {
  const StripFunction compute = choose(args);
  for (Index x = 0; x < args.output_width; x += kStrip) {
    const Index pixels = smaller(kStrip, args.output_width - x);
    compute(args, x, pixels);
    finish_in_cache(args.epilogue, args.out, x, 0, pixels, args.channels);
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
