// The micro-kernels for products of bytes, dense and depthwise, and the loops around them.
//
// As in the float32 product, each panel meets every tile of rows in turn while the next panel is
// fetched. A tile takes the whole depth at once, so its sums never leave the registers.

#include "kernels/integer_steps.h"
#include "kernels/integer_tile.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

template <int Height>
struct GemmTile : IntegerTile<Height> {
  using IntegerTile<Height>::sums;

  const uint8_t* rows[Height];
  const uint32_t* positions;
  const char* weights;

  [[nodiscard]] Bits activations(int r, Index position) const {
    return broadcast_word(rows[r] + position);
  }

  [[nodiscard]] Bits vector(Index v) const { return read<Bits>(weights + v * sizeof(Bits)); }

  [[nodiscard]] Bits mask(Index m) const {
    return __builtin_bit_cast(
        Bits, widen_bytes(read<PanelBytes>(weights + kStepBytes + m * sizeof(PanelBytes))));
  }

  /// A single row reads each weight once and in order, which the hardware follows best unaided.
  static void fetch(Fetcher& next) {
    if constexpr (Height > 1) next.step();
  }

  void add_twins(uint32_t count, Fetcher& next) {
    for (const uint32_t* const end = positions + count; positions != end; positions += 2) {
      fetch(next);
      const Bits first[] = {vector(0), vector(1)};
      const Bits second = vector(2);
      const Index places[] = {positions[0], positions[1]};
      weights += 2 * kStepBytes;

      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) {
        const Bits x = activations(r, places[0]);
        const Bits y = activations(r, places[1]);
        add_twin(sums[r][0], x, first[0], y, second);
        // No register is left for the last vector, so each row reads it anew.
        weights = opaque(weights);
        add_twin(sums[r][1], x, first[1], y, read<Bits>(weights - sizeof(Bits)));
      }
    }
  }

  static void add_twin(Bits& sum, Bits x, Bits first, Bits y, Bits second) {
    const Bits partial = multiply_bytes(x, first);
    add_to(sum, sum_of_partial(add_partials(partial, multiply_bytes(y, second))));
  }

  template <StepKind Kind>
  void add_steps(uint32_t count, Fetcher& next) {
    for (const uint32_t* const end = positions + count; positions != end; ++positions) {
      fetch(next);
      const Bits left = vector(0);
      const Bits right = vector(1);
      const Bits left_mask = flips(Kind, 0) ? mask(0) : Bits{};
      const Bits right_mask = flips(Kind, 1) ? mask(Kind == kFlipBoth ? 1 : 0) : Bits{};
      const Index place = *positions;
      weights += step_bytes(Kind);

      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) {
        const Bits x = activations(r, place);
        Bits terms[] = {x ^ left_mask, x ^ right_mask};
        terms[0] = multiply_bytes(terms[0], left);
        terms[1] = multiply_bytes(terms[1], right);
        terms[0] = sum_of_partial(terms[0]);
        terms[1] = sum_of_partial(terms[1]);
        add_to(sums[r][0], terms[0]);
        add_to(sums[r][1], terms[1]);
      }
    }
  }

  void subtract_zero_points(const int32_t* zero_points, const int32_t* row_sums) {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      sums[r][0] -= broadcast_word(row_sums + r) * read<Bits>(zero_points);
      sums[r][1] -= broadcast_word(row_sums + r) * read<Bits>(zero_points + kLanes);
    }
  }
};

/// Strided rows defeat the hardware's prefetcher, so ask for them a tile's work ahead of their use.
template <int Height>
void prefetch_rows(const void* matrix, Index stride, Index size, TilePlace place) {
  const char* row = static_cast<const char*>(matrix) + (place.row * stride + place.column) * size;
  REDSHANK_UNROLL
  for (int r = 0; r < Height; ++r, row += stride * size) __builtin_prefetch(row);
}

template <int Height>
[[gnu::flatten, gnu::noinline]] void walk_tiles(const IntegerGemm& args, const IntegerPanel& panel,
                                                TilePlace place, Index tiles, Fetcher& shared) {
  const IntegerEpilogue& epilogue = args.epilogue;
  const char* const start = static_cast<const char*>(args.packed) + panel.start;
  const char* const weights = start + positions_bytes(panel);
  const CodeRounding round(epilogue);
  Fetcher next = shared;

  for (; tiles > 0; --tiles, place.row = opaque(place.row + Height)) {
    if (epilogue.result != IntegerResult::Codes) {
      const Rows<const float> residual = epilogue.reals.residual;
      prefetch_rows<Height>(epilogue.out.data, epilogue.out.stride, sizeof(float), place);
      if (residual.data != nullptr)
        prefetch_rows<Height>(residual.data, residual.stride, sizeof(float), place);
    }

    GemmTile<Height> tile;
    tile.positions = reinterpret_cast<const uint32_t*>(start);
    tile.weights = weights;
    tile.rows[0] = args.a.data + place.row * args.a.stride;
    REDSHANK_UNROLL
    for (int r = 1; r < Height; ++r) tile.rows[r] = opaque(tile.rows[r - 1] + args.a.stride);

    tile.start(epilogue.offsets + place.column);
    tile.add_twins(panel.steps[kTwin], next);
    tile.template add_steps<kPlain>(panel.steps[kPlain], next);
    tile.template add_steps<kFlipBoth>(panel.steps[kFlipBoth], next);
    tile.template add_steps<kFlipLeft>(panel.steps[kFlipLeft], next);
    tile.template add_steps<kFlipRight>(panel.steps[kFlipRight], next);
    if (args.zero_points != nullptr)
      tile.subtract_zero_points(args.zero_points + place.column, args.row_sums + place.row);
    tile.store(epilogue, round, place);
  }
  shared = next;
}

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
          terms[0] = multiply_shorts(terms[0], factors[0]);
          terms[1] = multiply_shorts(terms[1], factors[1]);
          add_to(tile.sums[r][0], terms[0]);
          add_to(tile.sums[r][1], terms[1]);
        }
        first = second + args.rows;
        weights += args.weights.stride;
      }
      tile.store(args.epilogue, round, {row, column});
    });
  }
}

}  // namespace

void integer_gemm(const IntegerGemm& args) {
  const EvenTiles tiles(args.rows);
  const IntegerPanel* panel = args.panels;

  for (Index column = 0; column < args.columns; column += kPanelWidth, ++panel) {
    const Index columns = smaller(kPanelWidth, args.columns - column);
    const Index steps = tiles.count() * (step_count(*panel) - panel->steps[kTwin] / 2);
    Fetcher next{reinterpret_cast<uintptr_t>(args.packed) + panel->start + panel->size,
                 static_cast<uintptr_t>(steps > 0 ? (panel->size + steps - 1) / steps : 0)};

    tiles.for_each_run([&]<int Height>(Index row, Index count) {
      walk_tiles<Height>(args, *panel, {row, column, columns}, count, next);
    });
    finish_reals(args.epilogue, {0, column, columns}, args.rows);
  }
}

void integer_depthwise(const IntegerDepthwise& args) {
  const Index tiles = args.rows / kIntegerTileRows;
  const Index done = tiles * kIntegerTileRows;
  if (args.is_signed) {
    walk_depthwise<kIntegerTileRows, true>(args, 0, tiles);
    walk_depthwise<1, true>(args, done, args.rows - done);
  } else {
    walk_depthwise<kIntegerTileRows, false>(args, 0, tiles);
    walk_depthwise<1, false>(args, done, args.rows - done);
  }
  finish_reals(args.epilogue, {.columns = args.channels}, args.rows);
}

}  // namespace redshank::kernels::REDSHANK_ISA
