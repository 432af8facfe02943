// The GEMM micro-kernel and the loops around it.
//
// Each panel of b meets every tile of rows in turn, so it comes from memory once and then stays in
// cache. Meanwhile the next panel is fetched, at a pace that spreads it over all those tiles: with
// few rows that is what lets arithmetic and memory traffic overlap.

#include "kernels/epilogue.h"
#include "kernels/weights.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

constexpr Index kCacheLine = 64;
constexpr int kUnroll = 4;  // steps of depth between prefetches

/// Columns that are computed together: a panel, or for very few rows several panels.
struct Strip {
  const char* b;
  Index column;
  Index last_lanes;  // in the strip's last vector
  uintptr_t prefetch;
  Index prefetch_step;  // bytes for every kUnroll steps of depth
};

template <WeightType Type, int Height, int Vectors>
struct Tile {
  static constexpr Index kVectorBytes = kLanes * weight_size(Type);
  static constexpr Index kStepBytes = kPanelVectors * kVectorBytes;
  static constexpr bool kWide = Vectors > kPanelVectors;

  Vec sums[Height][Vectors];

  /// Calls body(sums, row, column, lanes) for every vector of the tile whose first row is `row`.
  template <typename Body>
  [[gnu::always_inline]] void for_each(const Strip& strip, Index row, Body body) {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      REDSHANK_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        body(sums[r][v], row + r, strip.column + Index{v} * kLanes,
             v == Vectors - 1 ? strip.last_lanes : kLanes);
      }
    }
  }

  [[gnu::always_inline]] void start(const Gemm& args, const Strip& strip, Index row) {
    const Rows<float> c = args.c;
    if (args.accumulate) {
      for_each(strip, row, [&](Vec& sum, Index r, Index column, Index lanes) {
        sum = load(c.data + r * c.stride + column, lanes);
      });
      return;
    }

    for_each(strip, row, [&](Vec& sum, Index r, Index column, Index lanes) {
      sum = r == row ? load_bias(args.epilogue, column, lanes)
                     : sums[0][(column - strip.column) / kLanes];
    });
    prefetch_rows(c.data + row * c.stride + strip.column, c.stride);
  }

  [[gnu::always_inline]] void step(const float* const (&a)[Height], Index k, const char* b,
                                   Index panel_bytes) {
    Vec weights[Vectors];
    REDSHANK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      weights[v] = load_weights<Type>(b + v / kPanelVectors * panel_bytes +
                                      v % kPanelVectors * kVectorBytes);
    }
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      const Vec x = splat(a[r][k]);
      REDSHANK_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[r][v] = mul_add(x, weights[v], sums[r][v]);
    }
  }

  [[gnu::always_inline]] void multiply(const Gemm& args, Strip& strip, Index row) {
    const Index depth = args.depth;
    const Index panel_bytes = args.panel_stride * weight_size(Type);
    const Index prefetch_step = strip.prefetch_step;
    uintptr_t prefetch = strip.prefetch;
    const char* b = strip.b;

    for (Index tap = 0; tap < args.taps; ++tap) {
      const float* a[Height];
      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) {
        a[r] = args.row_starts != nullptr
                   ? args.row_starts[tap * args.rows + row + r] + args.row_offset
                   : args.a.data + (row + r) * args.a.stride;
      }

      Index k = 0;
      for (; k + kUnroll <= depth; k += kUnroll, b += kUnroll * kStepBytes) {
        if constexpr (!kWide) {
          prefetch_weights(prefetch);
          prefetch += static_cast<uintptr_t>(prefetch_step);
        }
        REDSHANK_UNROLL
        for (int u = 0; u < kUnroll; ++u) step(a, k + u, b + u * kStepBytes, panel_bytes);
      }
      for (; k < depth; ++k, b += kStepBytes) step(a, k, b, panel_bytes);
    }
    strip.prefetch = prefetch;
  }

  [[gnu::always_inline]] void finish(const RegisterEpilogue& epilogue, Rows<float> c,
                                     const Strip& strip, Index row) {
    if (epilogue.residual != nullptr) {
      for_each(strip, row, [&](Vec& sum, Index r, Index column, Index lanes) {
        sum += load(epilogue.residual + r * epilogue.residual_stride + column, lanes);
      });
    }
    if (epilogue.clamps) {
      for_each(strip, row, [&](Vec& sum, Index, Index, Index) {
        sum = clamp(sum, epilogue.low, epilogue.high);
      });
    }
    for_each(strip, row, [&](Vec& sum, Index r, Index column, Index lanes) {
      store(c.data + r * c.stride + column, sum, lanes);
    });
  }

  /// Strided rows defeat the hardware's prefetcher, so ask for them a tile's work ahead of their
  /// use.
  static void prefetch_rows(const float* first, Index stride) {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) __builtin_prefetch(first + r * stride);
  }

  static void prefetch_weights(uintptr_t address) {
    // A full tile shares its panel with others, so it need fetch no more than half as fast as it
    // reads.
    constexpr Index kBytes = kUnroll * kStepBytes / (Height == kTileRows ? 2 : 1);
    REDSHANK_UNROLL
    for (uintptr_t offset = 0; offset < kBytes; offset += kCacheLine) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the weights
      __builtin_prefetch(reinterpret_cast<const void*>(address + offset), 0, 2);
    }
  }
};

/// Computes `count` tiles of a strip, from `row` down.
template <WeightType Type, int Height, int Vectors>
[[gnu::flatten, gnu::noinline]] void compute_tiles(const Gemm& args, Strip& shared, Index row,
                                                   Index count) {
  const RegisterEpilogue epilogue(args.epilogue);
  Strip strip = shared;

  for (; count > 0; --count, row += Height) {
    Tile<Type, Height, Vectors> tile;
    tile.start(args, strip, row);
    if (epilogue.residual != nullptr) {
      tile.prefetch_rows(epilogue.residual + row * epilogue.residual_stride + strip.column,
                         epilogue.residual_stride);
    }
    tile.multiply(args, strip, row);
    tile.finish(epilogue, args.c, strip, row);
  }
  shared.prefetch = strip.prefetch;
}

template <WeightType Type, int Vectors, int Height = kTileRows>
void compute_tiles_of(Index height, const Gemm& args, Strip& strip, Index row, Index count) {
  if (height == Height) {
    compute_tiles<Type, Height, Vectors>(args, strip, row, count);
  } else if constexpr (Height > 1) {
    compute_tiles_of<Type, Vectors, Height - 1>(height, args, strip, row, count);
  }
}

/// One to three rows have too few sums in a panel to hide a multiply-add's latency, so they take
/// several panels at once. Those streams also draw more of the memory's bandwidth than one does.
/// Returns the number of columns done.
template <WeightType Type, int Height, int Panels>
Index compute_wide_strips(const Gemm& args) {
  constexpr Index kWidth = Index{Panels} * kPanelWidth;
  const Index strip_bytes = Panels * args.panel_stride * weight_size(Type);
  const Index columns = args.columns / kWidth * kWidth;

  Strip strip{static_cast<const char*>(args.b), 0, kLanes, 0, 0};
  for (; strip.column < columns; strip.column += kWidth, strip.b += strip_bytes) {
    compute_tiles<Type, Height, Panels * kPanelVectors>(args, strip, 0, 1);
  }
  finish_in_cache(args.epilogue, args.c, 0, 0, Height, columns);
  return columns;
}

template <WeightType Type>
void compute(const Gemm& args) {
  Index column = 0;
  if (args.rows == 1) column = compute_wide_strips<Type, 1, 4>(args);
  if (args.rows == 2) column = compute_wide_strips<Type, 2, 2>(args);
  if (args.rows == 3) column = compute_wide_strips<Type, 3, 2>(args);

  // Tiles are of even height, so 13 rows are 5 + 4 + 4, not 6 + 6 + 1.
  const Index tiles = (args.rows + kTileRows - 1) / kTileRows;
  const Index height = args.rows / tiles;
  const Index taller = args.rows % tiles;

  const Index panel_bytes = args.panel_stride * weight_size(Type);
  const Index prefetch_step = (kUnroll * Tile<Type, 1, 1>::kStepBytes + tiles - 1) / tiles;

  for (; column < args.columns; column += kPanelWidth) {
    const Index width = smaller(kPanelWidth, args.columns - column);
    const char* const b = static_cast<const char*>(args.b) + column / kPanelWidth * panel_bytes;
    const void* next = column + width < args.columns ? b + panel_bytes : args.next_b;
    if (next == nullptr) next = b;

    Strip strip{b, column, (width - 1) % kLanes + 1, reinterpret_cast<uintptr_t>(next),
                prefetch_step};
    const auto run = width > kLanes ? compute_tiles_of<Type, 2> : compute_tiles_of<Type, 1>;
    if (taller > 0) run(height + 1, args, strip, 0, taller);
    run(height, args, strip, taller * (height + 1), tiles - taller);

    finish_in_cache(args.epilogue, args.c, 0, column, args.rows, width);
  }
}

}  // namespace

void gemm(const Gemm& args) {
  if (args.rows == 0) return;
  switch (args.b_type) {
    case WeightType::Float32: compute<WeightType::Float32>(args); break;
    case WeightType::Float16: compute<WeightType::Float16>(args); break;
    case WeightType::BFloat16: compute<WeightType::BFloat16>(args); break;
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
