// The transforms of Winograd convolution, on vectors of channels. Each is a one-dimensional
// transform applied down the columns of a tile and then along its rows.

#include "kernels/epilogue.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// F(2, 3), at the points 0, 1, -1 and infinity.
struct TwoOutputs {
  static constexpr int kTile = 2;
  static constexpr int kPatch = 4;

  static void weights(const Vec (&g)[3], Vec (&u)[kPatch]) {
    u[0] = g[0];
    u[1] = (g[0] + g[2] + g[1]) * 0.5F;
    u[2] = (g[0] + g[2] - g[1]) * 0.5F;
    u[3] = g[2];
  }

  static void input(const Vec (&d)[kPatch], Vec (&v)[kPatch]) {
    v[0] = d[0] - d[2];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  static void output(const Vec (&m)[kPatch], Vec (&y)[kTile]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

/// F(4, 3), at the points 0, +-p, +-q and infinity, where q is the root of two and p is 1 / q.
/// These have a third of the rounding error of the usual 1 and 2.
struct FourOutputs {
  static constexpr int kTile = 4;
  static constexpr int kPatch = 6;
  static constexpr float kP = 0.707106781F;
  static constexpr float kQ = 1.41421356F;

  static void weights(const Vec (&g)[3], Vec (&u)[kPatch]) {
    const Vec even_p = mul_add(g[2], 0.5F, g[0]);
    const Vec even_q = mul_add(g[2], 2, g[0]);
    u[0] = g[0];
    u[1] = mul_add(g[1], kP, even_p) * (-2.0F / 3);
    u[2] = mul_add(g[1], -kP, even_p) * (-2.0F / 3);
    u[3] = mul_add(g[1], kQ, even_q) * (1.0F / 6);
    u[4] = mul_add(g[1], -kQ, even_q) * (1.0F / 6);
    u[5] = g[2];
  }

  static void input(const Vec (&d)[kPatch], Vec (&v)[kPatch]) {
    const Vec even_p = mul_add(d[2], -2, d[4]);
    const Vec odd_p = mul_add(d[1], -2, d[3]);
    const Vec even_q = mul_add(d[2], -0.5F, d[4]);
    const Vec odd_q = mul_add(d[1], -0.5F, d[3]);
    v[0] = mul_add(d[2], -2.5F, d[0] + d[4]);
    v[1] = mul_add(odd_p, kP, even_p);
    v[2] = mul_add(odd_p, -kP, even_p);
    v[3] = mul_add(odd_q, kQ, even_q);
    v[4] = mul_add(odd_q, -kQ, even_q);
    v[5] = mul_add(d[3], -2.5F, d[1] + d[5]);
  }

  static void output(const Vec (&m)[kPatch], Vec (&y)[kTile]) {
    const Vec even_p = m[1] + m[2];
    const Vec odd_p = m[1] - m[2];
    const Vec even_q = m[3] + m[4];
    const Vec odd_q = m[3] - m[4];
    y[0] = m[0] + even_p + even_q;
    y[1] = mul_add(odd_q, kQ, odd_p * kP);
    y[2] = mul_add(even_q, 2, even_p * 0.5F);
    y[3] = mul_add(odd_q, 2 * kQ, mul_add(odd_p, 0.5F * kP, m[5]));
  }
};

/// Applies `transform` in both directions to the square that read(y, x) gives, and passes each
/// result to write(y, x, value).
template <int In, int Out, typename Read, typename Write>
[[gnu::always_inline]] inline void transform_square(void (&transform)(const Vec (&)[In],
                                                                      Vec (&)[Out]),
                                                    Read read, Write write) {
  Vec half_done[Out][In];
  Vec line[In];
  Vec result[Out];

  REDSHANK_UNROLL
  for (int x = 0; x < In; ++x) {
    REDSHANK_UNROLL
    for (int y = 0; y < In; ++y) line[y] = read(y, x);
    transform(line, result);
    REDSHANK_UNROLL
    for (int y = 0; y < Out; ++y) half_done[y][x] = result[y];
  }

  REDSHANK_UNROLL
  for (int y = 0; y < Out; ++y) {
    transform(half_done[y], result);
    REDSHANK_UNROLL
    for (int x = 0; x < Out; ++x) write(y, x, result[x]);
  }
}

template <typename F>
[[gnu::flatten]] void transform_weights(const WinogradWeights& args) {
  const Rows<const float> taps = args.taps;
  const Rows<float> planes = args.planes;
  for (Index i = 0; i < args.count; i += kLanes) {
    transform_square(
        F::weights,
        [&](Index y, Index x) { return load(taps.data + (y * 3 + x) * taps.stride + i); },
        [&](Index y, Index x, Vec u) {
          store(planes.data + (y * F::kPatch + x) * planes.stride + i, u);
        });
  }
}

template <typename F>
[[gnu::flatten]] void transform_input(const WinogradInput& args) {
  const Rows<float> planes = args.planes;
  for (Index next = 0; next < args.channels; next += kLanes) {
    const Index channel = smaller(next, args.channels - kLanes);  // the last vector overlaps
    float* plane = planes.data + channel;
    transform_square(
        F::input, [&](Index y, Index x) { return load(args.pixels[y * F::kPatch + x] + channel); },
        [&](Index, Index, Vec v) {
          store(plane, v);
          plane += planes.stride;
        });
  }
}

template <typename F>
[[gnu::flatten]] void transform_output(const WinogradOutput& args) {
  const RegisterEpilogue epilogue(args.epilogue);
  const Rows<const float> planes = args.planes;
  const Rows<float> out = args.out;

  for (Index next = 0; next < args.channels; next += kLanes) {
    const Index channel = smaller(next, args.channels - kLanes);  // the last vector overlaps
    const Vec bias = load_bias(args.epilogue, channel);
    transform_square(
        F::output,
        [&](Index y, Index x) {
          return load(planes.data + (y * F::kPatch + x) * planes.stride + channel);
        },
        [&](Index y, Index x, Vec sum) {
          if (y >= args.height || x >= args.width) return;
          const Index pixel = y * args.image_width + x;
          store(out.data + pixel * out.stride + channel, epilogue(sum + bias, pixel, channel));
        });
  }

  for (Index y = 0; y < args.height; ++y) {
    finish_in_cache(args.epilogue, out, y * args.image_width, 0, args.width, args.channels);
  }
}

}  // namespace

void winograd_weights(const WinogradWeights& args) {
  args.tile == 2 ? transform_weights<TwoOutputs>(args) : transform_weights<FourOutputs>(args);
}

void winograd_input(const WinogradInput& args) {
  args.tile == 2 ? transform_input<TwoOutputs>(args) : transform_input<FourOutputs>(args);
}

void winograd_output(const WinogradOutput& args) {
  args.tile == 2 ? transform_output<TwoOutputs>(args) : transform_output<FourOutputs>(args);
}

}  // namespace redshank::kernels::REDSHANK_ISA
