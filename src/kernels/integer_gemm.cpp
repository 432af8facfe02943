// The loops around the micro-kernels for products of bytes.
//
// As in the float32 product, each panel meets every tile of rows in turn while the next panel is
// fetched. A tile takes the whole depth at once, so its sums never leave the registers.

#include "kernels/integer_form.h"

#ifdef __AMX_INT8__
#include "kernels/amx.h"
#endif

namespace redshank::kernels::REDSHANK_ISA {
namespace {

/// Some rows that meet every panel together.
struct Band {
  static constexpr Index kMostRows = 512;

  Index first;
  Index rows;
  int32_t sums[kWeightBias != 0 ? kMostRows : 1];  // of each row, if weights are biased
};

/// What a tile has yet to multiply, and the sums that it has so far, if any.
struct Remainder {
  IntegerPanel panel;
  Index depth = 0;  // at which the panel starts
  const Bits (*sums)[kPanelVectors] = nullptr;
};

/// Strided rows defeat the hardware's prefetcher, so ask for them a tile's work ahead of their use.
template <int Height>
void prefetch_rows(const void* matrix, Index stride, Index size, TilePlace place) {
  const char* row = static_cast<const char*>(matrix) + (place.row * stride + place.column) * size;
  REDSHANK_UNROLL
  for (int r = 0; r < Height; ++r, row += stride * size) {
    __builtin_prefetch(row);
    if constexpr (kVectorBytes == kCacheLine) __builtin_prefetch(row + kCacheLine);
  }
}

template <int Height>
[[gnu::flatten, gnu::noinline]] void walk_tiles(const IntegerGemm& args, const Band& band,
                                                Remainder& rest, TilePlace place, Index tiles,
                                                Fetcher& shared) {
  const IntegerEpilogue& epilogue = args.epilogue;
  const char* const start = static_cast<const char*>(args.packed) + rest.panel.start;
  const CodeRounding round(epilogue);
  Fetcher next = shared;

  for (; tiles > 0; --tiles, place.row = opaque(place.row + Height)) {
    if (epilogue.result != IntegerResult::Codes) {
      const Rows<const float> residual = epilogue.reals.residual;
      prefetch_rows<Height>(epilogue.out.data, epilogue.out.stride, sizeof(float), place);
      if (residual.data != nullptr)
        prefetch_rows<Height>(residual.data, residual.stride, sizeof(float), place);
    }

    const uint8_t* rows[Height];
    rows[0] = args.a.data + place.row * args.a.stride + rest.depth;
    REDSHANK_UNROLL
    for (int r = 1; r < Height; ++r) rows[r] = opaque(rows[r - 1] + args.a.stride);

    IntegerTile<Height> tile;
    tile.start(epilogue.offsets + place.column);
#ifdef __AMX_INT8__
    if (rest.sums != nullptr) {
      REDSHANK_UNROLL
      for (int i = 0; i < 2 * Height; ++i) tile.sums[i / 2][i % 2] += rest.sums[i / 2][i % 2];
      rest.sums += Height;
    }
#endif
    add_products(tile, rows, rest.panel, start, next);

    if constexpr (kWeightBias != 0)
      tile.subtract(band.sums + (place.row - band.first), Bits{} + kWeightBias,
                    Bits{} + kWeightBias);
    if (const int32_t* const zero_points = args.zero_points; zero_points != nullptr) {
      tile.subtract(args.row_sums + place.row, read<Bits>(zero_points + place.column),
                    read<Bits>(zero_points + place.column + kLanes));
    }
    tile.store(epilogue, round, place);
  }
  shared = next;
}

void walk_rows(const IntegerGemm& args, const Band& band, Remainder rest, TilePlace place,
               const EvenTiles& tiles, Fetcher& next) {
  tiles.for_each_run([&]<int Height>(Index row, Index count) {
    walk_tiles<Height>(args, band, rest, {place.row + row, place.column, place.columns}, count,
                       next);
  });
}

/// Calls multiply(panel, place, next) for each panel, with a fetcher that will bring the one after
/// it in fetches(panel) steps.
template <typename Fetches, typename Multiply>
void for_each_panel(const IntegerGemm& args, const Band& band, Fetches fetches, Multiply multiply) {
  const IntegerPanel* panel = args.panels;
  for (Index column = 0; column < args.columns; column += kPanelWidth, ++panel) {
    const TilePlace place{band.first, column, smaller(kPanelWidth, args.columns - column)};
    const Index steps = fetches(*panel);
    Fetcher next{reinterpret_cast<uintptr_t>(args.packed) +
                     static_cast<uintptr_t>(panel->start + panel->size),
                 static_cast<uintptr_t>(steps > 0 ? (panel->size + steps - 1) / steps : 0)};
    multiply(*panel, place, next);
    finish_reals(args.epilogue, place, band.rows);
  }
}

#ifdef __AMX_INT8__

/// The tile registers take 32 rows through as much of the depth as they can. The vector tiles then
/// add the rest, and finish the sums.
void multiply_in_tile_registers(const IntegerGemm& args, const Band& band) {
  constexpr Index kRows = TileRegisters::kRows;
  constexpr Index kSteps = TileRegisters::kSteps;
  constexpr Index kBlockLines = kSteps * kStepBytes / kCacheLine;

  const Index blocks = step_count(*args.panels) / kSteps;
  const Index passes = (band.rows + 2 * kRows - 1) / (2 * kRows);
  const Index lines = (kBlockLines + passes - 1) / passes;  // to fetch during each block
  const Index end = band.first + band.rows;
  const TileRegisters registers;

  const auto multiply = [&](const IntegerPanel& panel, TilePlace place, Fetcher& next) {
    TileRegisters::Sums sums;
    Remainder rest{panel, blocks * kSteps * kStepDepth};
    rest.panel.start += blocks * kSteps * kStepBytes;
    rest.panel.steps[0] %= kSteps;

    while (place.row < end) {
      // The last rows are taken with some that are done, so that none is read past the end.
      const bool is_pair = end - place.row > kRows && band.rows >= 2 * kRows;
      const Index top = smaller(place.row, end - (is_pair ? 2 : 1) * kRows);
      const Index count = top + (is_pair ? 2 : 1) * kRows - place.row;
      const uint8_t* const upper = args.a.data + top * args.a.stride;
      const char* weights = static_cast<const char*>(args.packed) + panel.start;

      TileRegisters::clear();
      for (Index k = 0; k < rest.depth; k += kSteps * kStepDepth, weights += kSteps * kStepBytes) {
        TileRegisters::add<true>(upper + k, is_pair ? upper + kRows * args.a.stride + k : nullptr,
                                 args.a.stride, weights);
        for (Index line = 0; line < lines; ++line) next.step();
      }
      TileRegisters::finish(sums);

      Fetcher idle{next.address, 0};
      rest.sums = sums + (place.row - top);
      walk_rows(args, band, rest, place, EvenTiles(count), idle);
      place.row += count;
    }
  };
  for_each_panel(
      args, band, [&](const IntegerPanel&) { return passes * blocks * lines; }, multiply);
}

#endif

void multiply_band(const IntegerGemm& args, Band& band) {
#ifdef __AMX_INT8__
  if (band.rows >= TileRegisters::kRows && step_count(*args.panels) >= TileRegisters::kSteps) {
    multiply_in_tile_registers(args, band);
    return;
  }
#endif
  if constexpr (kWeightBias != 0) {
    integer_row_sums({{args.a.data + band.first * args.a.stride, args.a.stride},
                      band.rows,
                      step_count(*args.panels) * kStepDepth,
                      band.sums});
  }

  const EvenTiles tiles(band.rows);
  for_each_panel(
      args, band, [&](const IntegerPanel& panel) { return tiles.count() * fetch_count(panel); },
      [&](const IntegerPanel& panel, TilePlace place, Fetcher& next) {
        walk_rows(args, band, {panel}, place, tiles, next);
      });
}

}  // namespace

void integer_gemm(const IntegerGemm& args) {
  if (args.columns == 0) return;

  Band band;
  for (band.first = 0; band.first < args.rows; band.first += band.rows) {
    band.rows = smaller(Band::kMostRows, args.rows - band.first);
    multiply_band(args, band);
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
