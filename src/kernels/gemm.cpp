// The GEMM micro-kernel and the loops around it.
//
// Each panel of b meets every tile of rows in turn, so it comes from memory once and then stays in
// cache. Meanwhile the next panel is fetched, at a pace that spreads it over all those tiles: with
// few rows, that is what lets arithmetic and memory traffic overlap.
//
// Widening a vector of narrow weights takes the place of a multiply-add. So the first tile keeps
// what it has widened, and the others run as they do on float32.

#include "kernels/epilogue.h"
#include "kernels/weights.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

constexpr int kUnroll = 4;  // steps of depth between prefetches

/// A line of tiles of one size, which runs down a panel or, for wide tiles, across the window.
struct Walk {
  Index row = 0;
  Index column = 0;
  Index tiles = 0;
  Index last_lanes = kLanes;  // in each tile's last vector
  uintptr_t prefetch = 0;
  Index prefetch_step = 0;   // bytes for every kUnroll steps of depth
  float* widened = nullptr;  // where a tile that keeps its panel writes it
};

template <WeightType Type, int Height, int Vectors, bool Keeps = false>
struct Tile {
  static constexpr Index kWeightBytes = kLanes * weight_size(Type);  // that fill a vector
  static constexpr Index kStepBytes = kPanelVectors * kWeightBytes;
  static constexpr bool kWide = Vectors > kPanelVectors;

  Vec sums[Height][Vectors];
  float* widened;

  /// Calls body(sum, address, lanes) for every vector of the tile, and its place in `matrix`.
  template <typename T, typename Body>
  void for_each(T* matrix, Index stride, Index last_lanes, Body body) {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r, matrix = opaque(matrix + stride)) {
      REDSHANK_UNROLL
      for (Index v = 0; v < Vectors; ++v) {
        body(sums[r][v], matrix + v * kLanes, v == Vectors - 1 ? last_lanes : kLanes);
      }
    }
  }

  void start(const Gemm& args, const float* c, Index column, Index last_lanes) {
    if (args.accumulate) {
      for_each(c, args.c.stride, last_lanes,
               [](Vec& sum, const float* from, Index lanes) { sum = load(from, lanes); });
      return;
    }
    REDSHANK_UNROLL
    for (Index v = 0; v < Vectors; ++v) {
      const Vec bias =
          load_bias(args.epilogue, column + v * kLanes, v == Vectors - 1 ? last_lanes : kLanes);
      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) sums[r][v] = bias;
    }
  }

  void load_step(const char* b, Index panel_bytes, Vec (&weights)[Vectors]) {
    REDSHANK_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      weights[v] = load_weights<Type>(b + v / kPanelVectors * panel_bytes +
                                      v % kPanelVectors * kWeightBytes);
      if constexpr (Keeps) store(widened + Index{v} * kLanes, weights[v]);
    }
    if constexpr (Keeps) widened += kPanelWidth;
  }

  void add_step(const float* const (&a)[Height], Index k, const char* b, Index panel_bytes) {
    Vec weights[Vectors];
    load_step(b, panel_bytes, weights);
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      const Vec x = splat(a[r][k]);
      REDSHANK_UNROLL
      for (int v = 0; v < Vectors; ++v) accumulate(sums[r][v], x, weights[v]);
    }
  }

  /// kUnroll steps.
  void add_steps(const float* const (&a)[Height], Index k, const char* b, Index panel_bytes) {
#ifdef __ARM_NEON
    Vec x[Height];
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) x[r] = load(a[r] + k);
    unrolled<kUnroll>([&]<int U>() {
      Vec weights[Vectors];
      load_step(b + U * kStepBytes, panel_bytes, weights);
      REDSHANK_UNROLL
      for (int r = 0; r < Height; ++r) {
        REDSHANK_UNROLL
        for (int v = 0; v < Vectors; ++v) accumulate_lane<U>(sums[r][v], x[r], weights[v]);
      }
    });
#else
    REDSHANK_UNROLL
    for (int u = 0; u < kUnroll; ++u) add_step(a, k + u, b + u * kStepBytes, panel_bytes);
#endif
  }

  /// Adds the products of one run of the depth, and gives the weights that follow it.
  const char* add_run(const float* const (&a)[Height], Index depth, const char* b,
                      Index panel_bytes, Walk& walk) {
    Index k = 0;
    for (; k + kUnroll <= depth; k += kUnroll, b += kUnroll * kStepBytes) {
      if constexpr (!kWide) {
        prefetch_weights(walk.prefetch);
        walk.prefetch += static_cast<uintptr_t>(walk.prefetch_step);
      }
      add_steps(a, k, b, panel_bytes);
    }
    for (; k < depth; k = opaque(k + 1), b += kStepBytes) add_step(a, k, b, panel_bytes);
    return b;
  }

  void multiply(const Gemm& args, Index row, Index column, Walk& walk) {
    const Index panel_bytes = args.panel_stride * weight_size(Type);
    const char* b =
        static_cast<const char*>(args.b) + static_cast<size_t>(column) / kPanelWidth * panel_bytes;

    for (Index tap = 0; tap < args.taps; tap = opaque(tap + 1)) {
      const float* a[Height];
      if (opaque(args.row_starts) == nullptr) {
        a[0] = args.a.data + opaque(row) * args.a.stride;
        REDSHANK_UNROLL
        for (int r = 1; r < Height; ++r) a[r] = opaque(a[r - 1] + args.a.stride);
      } else {
        const float* const* const starts = args.row_starts + tap * args.rows + row;
        if (!Keeps && is_padding(starts, args.padding)) {
          b += args.depth * kStepBytes;
          continue;
        }
        REDSHANK_UNROLL
        for (int r = 0; r < Height; ++r) a[r] = opaque(starts[r] + args.row_offset);
      }
      b = add_run(a, args.depth, b, panel_bytes, walk);
    }
  }

  void finish(const Gemm& args, const float* residual, float* c, Index last_lanes) {
    if (residual != nullptr) {
      for_each(residual, args.epilogue.residual.stride, last_lanes,
               [](Vec& sum, const float* from, Index lanes) { sum += load(from, lanes); });
    }

    const Unary& activation = args.epilogue.activation;
    if (activation.kind == UnaryKind::Clamp) {
      for_each(c, args.c.stride, last_lanes,
               [low = activation.alpha, high = activation.beta](Vec& sum, float* to, Index lanes) {
                 store(to, clamp(sum, low, high), lanes);
               });
    } else {
      for_each(c, args.c.stride, last_lanes,
               [](Vec& sum, float* to, Index lanes) { store(to, sum, lanes); });
    }
  }

  /// A widely dilated window lies mostly outside its image.
  static bool is_padding(const float* const* starts, const float* padding) {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      if (starts[r] != padding) return false;
    }
    return true;
  }

  /// Strided rows defeat the hardware's prefetcher, so ask for them a tile's work ahead of their
  /// use.
  static void prefetch_rows(const float* row, Index stride) {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r, row = opaque(row + stride)) {
      __builtin_prefetch(row);
      if constexpr (Vectors > 1 && kVectorBytes == kCacheLine) __builtin_prefetch(row + kLanes);
    }
  }

  static void prefetch_weights(uintptr_t address) {
    // A tall tile shares its panel with others, so it need fetch only half as fast as it reads.
    constexpr Index kBytes = kUnroll * kStepBytes / (Height >= 5 ? 2 : 1);
    REDSHANK_UNROLL
    for (uintptr_t offset = 0; offset < kBytes; offset += kCacheLine) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the weights
      __builtin_prefetch(reinterpret_cast<const void*>(address + offset), 0, 2);
    }
  }
};

template <WeightType Type, int Height, int Vectors, bool Ragged = false, bool Keeps = false>
[[gnu::flatten, gnu::noinline]] void walk_tiles(const Gemm& args, Walk& shared) {
  Walk walk = shared;
  const Index last_lanes = Ragged ? walk.last_lanes : kLanes;
  const Rows<const float> residuals =
      args.epilogue.residual_last ? Rows<const float>{} : args.epilogue.residual;

  for (; walk.tiles > 0; --walk.tiles) {
    const Index row = opaque(walk.row);
    const Index column = opaque(walk.column);
    if constexpr (Vectors > kPanelVectors) {
      walk.column += Index{Vectors} * kLanes;
    } else {
      walk.row += Height;
    }

    float* const c = args.c.data + row * args.c.stride + column;
    const float* const residual =
        residuals.data != nullptr ? residuals.data + row * residuals.stride + column : nullptr;

    Tile<Type, Height, Vectors, Keeps> tile;
    tile.widened = walk.widened;
    tile.prefetch_rows(c, args.c.stride);
    if (residual != nullptr) tile.prefetch_rows(residual, residuals.stride);
    tile.start(args, c, column, last_lanes);
    tile.multiply(args, row, column, walk);
    tile.finish(args, residual, c, last_lanes);
  }
  shared = walk;
}

/// Walks tiles of any height, and of `width` columns, which is at most a panel's.
template <WeightType Type, int Height = kTileRows>
void walk_tiles_of(Index height, Index width, const Gemm& args, Walk& walk) {
  if constexpr (Height > 1) {
    if (height < Height) {
      walk_tiles_of<Type, Height - 1>(height, width, args, walk);
      return;
    }
  }

  walk.last_lanes = (width - 1) % kLanes + 1;
  if (width == kPanelWidth) {
    walk_tiles<Type, Height, 2>(args, walk);
  } else if (width > kLanes) {
    walk_tiles<Type, Height, 2, true>(args, walk);
  } else {
    walk_tiles<Type, Height, 1, true>(args, walk);
  }
}

/// One to three rows have too few sums in a panel to hide a multiply-add's latency, so they take
/// several panels at once. Those streams also draw more of the memory's bandwidth than one does.
/// Returns the number of columns done.
template <WeightType Type, int Height, int Panels>
Index walk_wide_tiles(const Gemm& args) {
  Walk walk{.tiles = args.columns / (Index{Panels} * kPanelWidth)};
  walk_tiles<Type, Height, Panels * kPanelVectors>(args, walk);
  finish_in_cache(args.epilogue, args.c, 0, 0, Height, walk.column);
  return walk.column;
}

/// A walk down the panel at `column`, in the course of which `tiles` tiles fetch the next.
template <WeightType Type>
Walk start_walk(const Gemm& args, Index column, Index tiles) {
  const Index panel_bytes = args.panel_stride * weight_size(Type);
  const char* const b = static_cast<const char*>(args.b) + column / kPanelWidth * panel_bytes;
  const void* const next = column + kPanelWidth < args.columns ? b + panel_bytes : args.next_b;
  return {.column = column,
          .prefetch = reinterpret_cast<uintptr_t>(next != nullptr ? next : b),
          .prefetch_step = (kUnroll * Tile<Type, 1, 1>::kStepBytes + tiles - 1) / tiles};
}

/// Covers the rest of the rows. Tiles are of even height, so 13 rows are 5 + 4 + 4, not 6 + 6 + 1.
template <WeightType Type>
void walk_down(const Gemm& args, Index width, Index tiles, Walk& walk) {
  const Index height = (args.rows - walk.row) / tiles;
  const Index taller = (args.rows - walk.row) % tiles;
  walk.tiles = taller;
  if (taller > 0) walk_tiles_of<Type>(height + 1, width, args, walk);
  walk.tiles = tiles - taller;
  walk_tiles_of<Type>(height, width, args, walk);
}

/// Walks the whole panels, widening each once. Returns the number of columns done.
template <WeightType Type>
[[gnu::noinline]] Index walk_widened_panels(const Gemm& args, Index tiles) {
  alignas(kCacheLine) float panel[kWidenedDepth * kPanelWidth];
  Gemm wide = args;
  wide.b = panel;
  wide.panel_stride = 0;

  Index column = 0;
  for (; column + kPanelWidth <= args.columns; column += kPanelWidth) {
    Walk walk = start_walk<Type>(args, column, tiles);
    walk.tiles = 1;
    walk.widened = panel;
    walk_tiles<Type, kTileRows, kPanelVectors, false, true>(args, walk);
    walk_down<WeightType::Float32>(wide, kPanelWidth, tiles - 1, walk);
    finish_in_cache(args.epilogue, args.c, 0, column, args.rows, kPanelWidth);
  }
  return column;
}

template <WeightType Type>
void walk_panels(const Gemm& args, Index column) {
  const Index tiles = (args.rows + kTileRows - 1) / kTileRows;
  if constexpr (Type != WeightType::Float32) {
    // The first tile is of full height, which must leave enough rows for another.
    if (column == 0 && 2 * args.rows >= Index{3} * kTileRows &&
        args.taps * args.depth <= kWidenedDepth)
      column = walk_widened_panels<Type>(args, tiles);
  }

  for (; column < args.columns; column += kPanelWidth) {
    const Index width = smaller(kPanelWidth, args.columns - column);
    Walk walk = start_walk<Type>(args, column, tiles);
    walk_down<Type>(args, width, tiles, walk);
    finish_in_cache(args.epilogue, args.c, 0, column, args.rows, width);
  }
}

template <WeightType Type>
void compute(const Gemm& args) {
  Index column = 0;
  if (args.rows == 1) column = walk_wide_tiles<Type, 1, 4>(args);
  if (args.rows == 2) column = walk_wide_tiles<Type, 2, 2>(args);
  if (args.rows == 3) column = walk_wide_tiles<Type, 3, 2>(args);
  walk_panels<Type>(args, column);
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
