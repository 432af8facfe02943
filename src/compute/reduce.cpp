#include "compute/reduce.h"

#include <cmath>
#include <limits>

#include "base/buffer.h"
#include "base/cpu.h"
#include "base/element_types.h"

namespace redshank::compute {
namespace {

using kernels::BinaryKind;
using kernels::Reduction;
using kernels::Rows;

// Float32 lines are cut into tiles that fit in L1. A line that spans several tiles leaves a partial
// result in each, and a second pass combines those. Shapes alone decide where the cuts fall.
constexpr Index kTileSize = 8192;
constexpr Index kTileWidth = 256;

/// The most elements of one line that a tile holds.
Index slice_length(const Lines& lines) { return kTileSize / std::min(lines.inner, kTileWidth); }

/// Reduces each `slice` elements of each line, into out[(o * slices + s) * inner + i].
struct Pass {
  Reduction reduction;
  Lines lines;
  Index slice;
  const float* in;
  float* out;
  bool squares = false;            // reduces the squares of the elements
  const float* centres = nullptr;  // subtracted before squaring

  [[nodiscard]] Index slices() const { return ceil_div(lines.length, slice); }
};

/// Writes (tile - centres)^2 densely to `squares`.
Rows<const float> square(Rows<const float> tile, Index rows, Index columns,
                         kernels::Operand centres, float* squares) {
  const kernels::Table& table = active_kernels();
  if (centres.data != nullptr) {
    table.zip({BinaryKind::Subtract,
               {tile.data, tile.stride},
               centres,
               {squares, columns},
               rows,
               columns});
    tile = {squares, columns};
  }
  table.map({{kernels::UnaryKind::Square}, tile, {squares, columns}, rows, columns});
  return {squares, columns};
}

void reduce_along_rows(const Pass& pass, Crew& crew) {
  const Lines& lines = pass.lines;
  const Index slices = pass.slices();
  const Index height = slices == 1 ? std::max<Index>(kTileSize / lines.length, 1) : 1;
  const Index grain = grain_of(height * std::min(pass.slice, lines.length));

  crew.for_ranges(ceil_div(lines.outer, height) * slices, grain, [&](Index first, Index last, int) {
    alignas(kCacheLine) float squares[kTileSize];
    for (Index task = first; task < last; ++task) {
      const Index o = task / slices * height;
      const Index s = task % slices;
      const Index rows = std::min(height, lines.outer - o);
      const Index columns = std::min(pass.slice, lines.length - s * pass.slice);

      Rows<const float> tile{pass.in + o * lines.outer_stride + s * pass.slice, lines.outer_stride};
      if (pass.squares) {
        const float* const centres = pass.centres != nullptr ? pass.centres + o : nullptr;
        tile =
            square(tile, rows, columns, {.data = centres, .stride = 1, .uniform = true}, squares);
      }
      active_kernels().reduce_rows(
          {pass.reduction, tile, rows, columns, pass.out + o * slices + s});
    }
  });
}

void reduce_down_columns(const Pass& pass, Crew& crew) {
  const Lines& lines = pass.lines;
  const Index slices = pass.slices();
  const Index bundles = ceil_div(lines.inner, kTileWidth);
  const Index grain =
      grain_of(std::min(pass.slice, lines.length) * std::min(lines.inner, kTileWidth));

  crew.for_ranges(lines.outer * slices * bundles, grain, [&](Index first, Index last, int) {
    alignas(kCacheLine) float squares[kTileSize];
    for (Index task = first; task < last; ++task) {
      const Index o = task / bundles / slices;
      const Index k = task / bundles % slices * pass.slice;
      const Index i = task % bundles * kTileWidth;
      const Index rows = std::min(pass.slice, lines.length - k);
      const Index columns = std::min(kTileWidth, lines.inner - i);

      Rows<const float> tile{pass.in + o * lines.outer_stride + k * lines.stride + i, lines.stride};
      if (pass.squares) {
        const float* const centres =
            pass.centres != nullptr ? pass.centres + o * lines.inner + i : nullptr;
        tile = square(tile, rows, columns, {.data = centres}, squares);
      }
      active_kernels().reduce_box({.reduction = pass.reduction,
                                   .in = tile.data,
                                   .extents = {1, 1, rows},
                                   .steps = {0, 0, tile.stride},
                                   .out = pass.out + task / bundles * lines.inner + i,
                                   .channels = columns});
    }
  });
}

void run(const Pass& pass, Crew& crew) {
  pass.lines.are_rows() ? reduce_along_rows(pass, crew) : reduce_down_columns(pass, crew);
}

/// Turns sums into the means or roots that were asked for.
void finish(ReduceKind kind, const Lines& lines, float* out, Crew& crew) {
  const bool root = kind == ReduceKind::L2;
  if (!root && kind != ReduceKind::Mean && kind != ReduceKind::Variance) return;

  const auto length = static_cast<float>(lines.length);
  crew.for_ranges(lines.count(), grain_of(1), [&](Index first, Index last, int) {
    const Rows<float> sums{out + first, 0};
    if (root) {
      active_kernels().map({{kernels::UnaryKind::Sqrt}, {sums.data}, sums, 1, last - first});
    } else {
      active_kernels().zip({BinaryKind::Divide,
                            {sums.data},
                            {.data = &length, .uniform = true},
                            sums,
                            1,
                            last - first});
    }
  });
}

void reduce_floats(ReduceKind kind, const Lines& lines, const float* in, const float* centres,
                   float* out, float* partials, Crew& crew) {
  Pass pass{.reduction = Reduction::Sum,
            .lines = lines,
            .slice = slice_length(lines),
            .in = in,
            .out = out,
            .squares = kind == ReduceKind::L2 || kind == ReduceKind::Variance,
            .centres = centres};
  if (kind == ReduceKind::Max) pass.reduction = Reduction::Max;
  if (kind == ReduceKind::Min) pass.reduction = Reduction::Min;

  if (const Index slices = pass.slices(); slices > 1) {
    pass.out = partials;
    run(pass, crew);
    pass = {pass.reduction, Lines::dense(lines.outer, slices, lines.inner), slices, partials, out};
  }
  run(pass, crew);
  finish(kind, lines, out, crew);
}

// What follows is the generic path.

__extension__ using Int128 = __int128;

template <typename T>
struct Line {
  const T* data;
  Index length;
  Index stride;

  template <typename Total, typename Combine>
  [[nodiscard]] Total fold(Total total, Combine combine) const {
    for (Index k = 0; k < length; ++k) total = combine(total, static_cast<Total>(data[k * stride]));
    return total;
  }
};

template <typename T>
T saturate(double value) {
  constexpr T kLargest = std::numeric_limits<T>::max();
  return std::is_integral_v<T> && value >= static_cast<double>(kLargest) ? kLargest
                                                                         : static_cast<T>(value);
}

template <typename T>
T reduce_line(ReduceKind kind, Line<T> line, double centre) {
  using Limits = std::numeric_limits<T>;
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
  using Exact = std::conditional_t<std::is_integral_v<T>, Int128, double>;
  constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  const auto add = [](auto total, auto x) { return total + x; };

  using enum ReduceKind;
  switch (kind) {
    case Sum: return static_cast<T>(line.fold(Wrapping{0}, add));
    case Product:
      return static_cast<T>(line.fold(Wrapping{1}, [](auto total, auto x) { return total * x; }));
    case Max:
      return line.fold(kLowest, [](T best, T x) { return x > best || std::isnan(x) ? x : best; });
    case Min:
      return line.fold(kHighest, [](T best, T x) { return x < best || std::isnan(x) ? x : best; });
    case Mean:
      if (line.length == 0) return Limits::quiet_NaN();  // zero, for an integer
      return static_cast<T>(line.fold(Exact{0}, add) / line.length);
    case L2:
    case Variance: break;
  }

  const double squares =
      line.fold(0.0, [&](double total, double x) { return total + (x - centre) * (x - centre); });
  return saturate<T>(kind == L2 ? std::sqrt(squares) : squares / std::max<Index>(line.length, 1));
}

}  // namespace

Reduce::Reduce(ReduceKind kind, ElementType type, const Lines& lines)
    : kind_(kind), type_(type), lines_(lines) {}

bool Reduce::is_vectorised() const {
  return type_ == ElementType::Float32 && kind_ != ReduceKind::Product && lines_.length > 0 &&
         lines_.inner > 0;
}

Index Reduce::scratch_bytes() const {
  if (!is_vectorised()) return 0;
  const Index slices = ceil_div(lines_.length, slice_length(lines_));
  return slices > 1 ? checked_multiply(lines_.count() * slices, sizeof(float)) : 0;
}

void Reduce::operator()(const void* in, void* out, void* scratch, Crew& crew,
                        const void* centres) const {
  if (is_vectorised()) {
    reduce_floats(kind_, lines_, static_cast<const float*>(in), static_cast<const float*>(centres),
                  static_cast<float*>(out), static_cast<float*>(scratch), crew);
    return;
  }

  crew.for_ranges(lines_.count(), grain_of(lines_.length), [&](Index first, Index last, int) {
    visit_type<TypeSet{kNumbers, ElementType::Bool}>(type_, [&]<typename T>(std::type_identity<T>) {
      for (Index line = first; line < last; ++line) {
        const Index start = line / lines_.inner * lines_.outer_stride + line % lines_.inner;
        const double centre = centres != nullptr ? static_cast<const T*>(centres)[line] : 0;
        static_cast<T*>(out)[line] = reduce_line<T>(
            kind_, {static_cast<const T*>(in) + start, lines_.length, lines_.stride}, centre);
      }
    });
  });
}

}  // namespace redshank::compute
