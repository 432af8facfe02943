// Winograd F(4x4, 3x3) in integers, at the points 0, +-1, +-2 and infinity.
//
// Its transform of the weights has sixths and twenty-fourths, so each axis is scaled by 24, and the
// result is 576 = 9 * 64 times the sum. Modulo 2^32, nine has an inverse, and 64 costs six bits.
// Along one axis, no transform of weights or pixels makes a number over ten times larger, so both
// axes together take 255 to at most 25,500. The factors that would exceed that wait for the output.

#include "kernels/integer_tile.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

constexpr int kTile = kIntegerWinogradTile;
constexpr int kPatch = kTile + 2;

constexpr uint32_t kOneNinth = 0x38e38e39;
static_assert(kOneNinth * 9 == 1);

void transform_weights(const PanelShorts (&g)[3], PanelShorts (&u)[kPatch]) {
  u[0] = g[0] * 6;
  u[1] = (g[0] + g[2] + g[1]) * -2;
  u[2] = (g[0] + g[2] - g[1]) * -2;
  u[3] = g[0] + g[2] * 4 + g[1] * 2;
  u[4] = g[0] + g[2] * 4 - g[1] * 2;
  u[5] = g[2] * 6;
}

void transform_input(const PanelShorts (&d)[kPatch], PanelShorts (&v)[kPatch]) {
  const PanelShorts even_one = d[4] - d[2] * 4;
  const PanelShorts odd_one = d[3] - d[1] * 4;
  const PanelShorts even_two = d[4] - d[2];
  const PanelShorts odd_two = (d[3] - d[1]) * 2;
  v[0] = (d[0] - d[2]) * 4 + even_two;
  v[1] = even_one + odd_one;
  v[2] = even_one - odd_one;
  v[3] = even_two + odd_two;
  v[4] = even_two - odd_two;
  v[5] = d[5] - d[3] - odd_two * 2;
}

void transform_output(const Bits (&m)[kPatch], Bits (&y)[kTile]) {
  const Bits even_one = (m[1] + m[2]) * 2;
  const Bits odd_one = m[1] - m[2];
  const Bits even_two = m[3] + m[4];
  const Bits odd_two = m[3] - m[4];
  y[0] = m[0] + even_one + even_two;
  y[1] = (odd_one + odd_two) * 2;
  y[2] = even_one + even_two * 4;
  y[3] = (odd_one + (m[5] + odd_two * 2) * 2) * 2;
}

/// Applies a transform down the columns of a square and then along its rows. Element (i, j) comes
/// from get(i, j), and goes to put(i, j, element).
template <typename T, int In, int Out, typename Get, typename Put>
[[gnu::always_inline]] inline void on_both_axes(void (&transform)(const T (&)[In], T (&)[Out]),
                                                Get get, Put put) {
  T half[Out][In];
  for (Index j = 0; j < In; j = opaque(j + 1)) {
    T in[In];
    T out[Out];
    REDSHANK_UNROLL
    for (Index i = 0; i < In; ++i) in[i] = get(i, j);
    transform(in, out);
    REDSHANK_UNROLL
    for (Index i = 0; i < Out; ++i) half[i][j] = out[i];
  }
  for (Index i = 0; i < Out; i = opaque(i + 1)) {
    T out[Out];
    transform(half[i], out);
    REDSHANK_UNROLL
    for (Index j = 0; j < Out; ++j) put(i, j, out[j]);
  }
}

constexpr Index kTileProducts = kIntegerWinogradPlanes * kPanelWidth;

template <int Height>
[[gnu::flatten, gnu::noinline]] void multiply_tiles(const IntegerWinogradProducts& args,
                                                    Index plane, Index first, Index tiles,
                                                    Fetcher& shared) {
  const Index channels = args.channels;
  const int16_t* inputs = args.inputs.data + plane * args.inputs.stride + first * channels;
  int32_t* products = args.products + first * kTileProducts + plane * kPanelWidth;
  const int16_t* const panel = args.weights + plane * channels * kPanelWidth;
  Fetcher next = shared;

  for (; tiles > 0; --tiles) {
    const int16_t* rows[Height];
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r, inputs += channels) rows[r] = opaque(inputs);

    Bits sums[Height][kPanelVectors] = {};
    const int16_t* weights = panel;
    for (Index c = 0; c < channels; c += 4) {
      next.step();
      REDSHANK_UNROLL
      for (Index pair = 0; pair < 4; pair += 2, weights += Index{2} * kPanelWidth) {
        const Bits factors[] = {read<Bits>(weights), read<Bits>(weights + kPanelWidth)};
        REDSHANK_UNROLL
        for (int r = 0; r < Height; ++r) {
          const Bits x = broadcast_word(rows[r] + c + pair);
          add_short_products(sums[r], {x, x}, factors);
        }
      }
    }

    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r, products += kTileProducts) {
      write(products, sums[r][0]);
      write(products + kLanes, sums[r][1]);
    }
  }
  shared = next;
}

}  // namespace

[[gnu::flatten]] void integer_winograd_weights(const IntegerWinogradWeights& args) {
  const Rows<const int16_t> taps = args.taps;
  const Rows<int16_t> planes = args.planes;
  for (Index first = 0; first < args.count; first += kPanelWidth) {
    on_both_axes(
        transform_weights,
        [&](Index i, Index j) {
          return read<PanelShorts>(taps.data + (i * 3 + j) * taps.stride + first);
        },
        [&](Index i, Index j, PanelShorts element) {
          write(planes.data + (i * kPatch + j) * planes.stride + first, element);
        });
  }
}

[[gnu::flatten]] void integer_winograd_input(const IntegerWinogradInput& args) {
  const uint8_t* const* const pixels = args.pixels;
  const Rows<int16_t> planes = args.planes;
  const PanelShorts flip = PanelShorts{} + sign_flip(args.is_signed);
  const PanelShorts zero_point = PanelShorts{} + args.zero_point;

  for_each_overlapping_panel(args.channels, [&](Index channel) {
    on_both_axes(
        transform_input,
        [&](Index i, Index j) {
          return (widen_bytes(read<PanelBytes>(pixels[i * kPatch + j] + channel)) ^ flip) -
                 zero_point;
        },
        [&](Index i, Index j, PanelShorts element) {
          write(planes.data + (i * kPatch + j) * planes.stride + channel, element);
        });
  });
}

void integer_winograd_products(const IntegerWinogradProducts& args) {
  if (args.tiles == 0) return;
  const EvenTiles tiles(args.tiles);

  // The planes' weights lie end to end, and then come the next panel's.
  const auto pass_bytes = static_cast<uintptr_t>(4 * sizeof(PanelShorts));
  const auto passes = static_cast<uintptr_t>(tiles.count());
  for (Index plane = 0; plane < kIntegerWinogradPlanes; ++plane) {
    Fetcher next{
        reinterpret_cast<uintptr_t>(args.weights + (plane + 1) * args.channels * kPanelWidth),
        (pass_bytes + passes - 1) / passes};
    tiles.for_each_run([&]<int Height>(Index first, Index count) {
      multiply_tiles<Height>(args, plane, first, count, next);
    });
  }
}

[[gnu::flatten]] void integer_winograd_output(const IntegerWinogradOutput& args) {
  const uint32_t one_ninth = opaque(kOneNinth);  // or g++ multiplies by a chain of shifts
  IntegerTile<kTile> lines[kTile];
  for (Index v = 0; v < kPanelVectors; ++v) {
    const int32_t* const products = args.products + v * kLanes;
    const auto offsets = read<Bits>(args.epilogue.offsets + v * kLanes);
    on_both_axes(
        transform_output,
        [&](Index i, Index j) { return read<Bits>(products + (i * kPatch + j) * kPanelWidth); },
        [&](Index y, Index x, Bits multiple) {
          const Ints sum = __builtin_bit_cast(Ints, multiple * one_ninth) >> 6;
          lines[y].sums[x][v] = __builtin_bit_cast(Bits, sum) + offsets;
        });
  }

  const CodeRounding round(args.epilogue);
  for (Index y = 0; y < args.height; ++y) {
    const TilePlace place{args.row + y * args.image_width, 0, args.columns};
    if (args.width == kTile) {
      lines[y].store(args.epilogue, round, place);
    } else {
      for (Index x = 0; x < args.width; ++x) {
        const IntegerTile<1> pixel{{{lines[y].sums[x][0], lines[y].sums[x][1]}}};
        pixel.store(args.epilogue, round, {place.row + x, 0, args.columns});
      }
    }
    finish_reals(args.epilogue, place, args.width);
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
