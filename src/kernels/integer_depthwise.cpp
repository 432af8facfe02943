#include "kernels/integer_tile.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

// Taller tiles would only leave more single rows over.
constexpr int kHeight = 4;

/// Two taps are widened and laid side by side, so that one instruction multiplies and adds both.
template <int Height, bool Signed>
[[gnu::flatten, gnu::noinline]] void walk_depthwise(const IntegerDepthwise& args, Index row,
                                                    Index tiles) {
  const CodeRounding round(args.epilogue);
  for (; tiles > 0; --tiles, row += Height) {
    for_each_overlapping_panel(args.channels, [&](Index column) {
      IntegerTile<Height> tile;
      tile.start(args.epilogue.offsets + column);

      const int16_t* weights = args.weights.data + 2 * column;
      const uint8_t* const* first = args.pixels + row;
      for (Index left = args.taps; left > 0; left -= 2) {
        const uint8_t* const* const second = left > 1 ? first + args.rows : first;
        const Bits factors[] = {read<Bits>(weights), read<Bits>(weights + kPanelWidth)};
        REDSHANK_UNROLL
        for (int r = 0; r < Height; ++r) {
          Bits terms[kPanelVectors];
          pair_bytes<Signed>(first[r] + column, second[r] + column, terms);
          add_short_products(tile.sums[r], terms, factors);
        }
        first = second + args.rows;
        weights += args.weights.stride;
      }
      tile.store(args.epilogue, round, {row, column});
    });
  }
}

}  // namespace

void integer_depthwise(const IntegerDepthwise& args) {
  const Index tiles = args.rows / kHeight;
  const Index done = tiles * kHeight;
  if (args.is_signed) {
    walk_depthwise<kHeight, true>(args, 0, tiles);
    walk_depthwise<1, true>(args, done, args.rows - done);
  } else {
    walk_depthwise<kHeight, false>(args, 0, tiles);
    walk_depthwise<1, false>(args, done, args.rows - done);
  }
  finish_reals(args.epilogue, {.columns = args.channels}, args.rows);
}

}  // namespace redshank::kernels::REDSHANK_ISA
