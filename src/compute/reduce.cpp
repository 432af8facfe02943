#include "compute/reduce.h"

#include <cmath>
#include <functional>
#include <limits>

#include "base/buffer.h"
#include "base/cpu.h"
#include "base/element_types.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

using kernels::BinaryKind;
using kernels::Reduction;
using kernels::Rows;
using kernels::UnaryKind;

/// What to subtract from a line before its exponentials are taken, given its maximum. An infinite
/// maximum reaches the result through the sum instead.
template <typename Real>
Real shift_for(Real maximum) {
  return std::isfinite(maximum) ? maximum : 0;
}

// Float32 lines are cut into tiles that fit in L1. A line that spans several tiles leaves a partial
// result in each, and further passes combine those. Shapes alone decide where the cuts fall.
constexpr Index kTileSize = 8192;
constexpr Index kMostTileLines = 256;

/// The most elements of one line that a tile holds.
Index slice_length(const Lines& lines) { return kTileSize / std::min(lines.inner, kMostTileLines); }

/// The partial results that a pass over `lines` leaves.
Lines partials_of(const Lines& lines) {
  return Lines::dense(lines.outer, ceil_div(lines.length, slice_length(lines)), lines.inner);
}

struct Tile {
  Rows<const float> elements;
  Index rows;
  Index columns;
  bool lines_are_rows;

  void reduce(Reduction reduction, float* out) const {
    if (lines_are_rows) {
      active_kernels().reduce_rows({reduction, elements, rows, columns, out});
    } else {
      active_kernels().reduce_box(
          {reduction, elements.data, {1, 1, rows}, {0, 0, elements.stride}, out, columns});
    }
  }

  [[nodiscard]] Tile transposed(float* room) const {
    for (Index c = 0; c < columns; ++c) {
      const float* const column = elements.data + c;
#pragma GCC unroll 4
      for (Index r = 0; r < rows; ++r) room[c * rows + r] = column[r * elements.stride];
    }
    return {{room, rows}, columns, rows, !lines_are_rows};
  }

  // These two write a new tile to `room`, where this one may lie.

  [[nodiscard]] Tile minus(const float* centres, float* room) const {
    const kernels::Operand one_per_line{centres, lines_are_rows ? 1 : 0, lines_are_rows};
    active_kernels().zip({BinaryKind::Subtract,
                          {elements.data, elements.stride},
                          one_per_line,
                          {room, columns},
                          rows,
                          columns});
    return {{room, columns}, rows, columns, lines_are_rows};
  }

  [[nodiscard]] Tile mapped(UnaryKind function, float* room) const {
    active_kernels().map({{function}, elements, {room, columns}, rows, columns});
    return {{room, columns}, rows, columns, lines_are_rows};
  }
};

void log_sum_exp(const Tile& tile, float* room, float* out) {
  const Index count = tile.lines_are_rows ? tile.rows : tile.columns;
  float shifts[kMostTileLines];
  tile.reduce(Reduction::Max, shifts);
  std::transform(shifts, shifts + count, shifts, shift_for<float>);

  tile.minus(shifts, room).mapped(UnaryKind::Exp, room).reduce(Reduction::Sum, out);
  active_kernels().map({{UnaryKind::Log}, {out}, {out}, 1, count});
  for (Index i = 0; i < count; ++i) out[i] += shifts[i];
}

/// Reduces each slice of each line, into out[(o * slices + s) * inner + i]. A mean, a root or the
/// logarithm of a plain sum is left to finish().
struct Pass {
  ReduceKind kind;
  Lines lines;
  const float* in;
  float* out;
  const float* centres = nullptr;

  /// The tile's first line is number `line`, and its first result number `result`.
  void reduce(Tile tile, Index line, Index result) const {
    alignas(kCacheLine) float room[kTileSize];
    Reduction reduction = Reduction::Sum;

    // A row shorter than this would leave most of a vector idle.
    constexpr Index kShortestRow = 7;
    if (tile.lines_are_rows && lines.length < kShortestRow) tile = tile.transposed(room);

    using enum ReduceKind;
    switch (kind) {
      case LogSumExp: log_sum_exp(tile, room, out + result); return;
      case Max: reduction = Reduction::Max; break;
      case Min: reduction = Reduction::Min; break;
      case L1: tile = tile.mapped(UnaryKind::Abs, room); break;
      case Variance: tile = tile.minus(centres + line, room); [[fallthrough]];
      case L2:
      case SumSquare: tile = tile.mapped(UnaryKind::Square, room); break;
      default: break;
    }
    tile.reduce(reduction, out + result);
  }
};

void reduce_along_rows(const Pass& pass, Crew& crew) {
  const Lines& lines = pass.lines;
  const Index slices = ceil_div(lines.length, kTileSize);
  const Index height = std::clamp<Index>(kTileSize / lines.length, 1, kMostTileLines);
  const Index grain = grain_of(height * std::min(kTileSize, lines.length));

  crew.for_ranges(ceil_div(lines.outer, height) * slices, grain, [&](Index first, Index last, int) {
    for (Index task = first; task < last; ++task) {
      const Index o = task / slices * height;
      const Index s = task % slices;
      const Tile tile{{pass.in + o * lines.outer_stride + s * kTileSize, lines.outer_stride},
                      std::min(height, lines.outer - o),
                      std::min(kTileSize, lines.length - s * kTileSize),
                      true};
      pass.reduce(tile, o, o * slices + s);
    }
  });
}

void reduce_down_columns(const Pass& pass, Crew& crew) {
  const Lines& lines = pass.lines;
  const Index slice = slice_length(lines);
  const Index slices = ceil_div(lines.length, slice);
  const Index bundles = ceil_div(lines.inner, kMostTileLines);
  const Index grain =
      grain_of(std::min(slice, lines.length) * std::min(lines.inner, kMostTileLines));

  crew.for_ranges(lines.outer * slices * bundles, grain, [&](Index first, Index last, int) {
    for (Index task = first; task < last; ++task) {
      const Index o = task / bundles / slices;
      const Index k = task / bundles % slices * slice;
      const Index i = task % bundles * kMostTileLines;
      const Tile tile{{pass.in + o * lines.outer_stride + k * lines.stride + i, lines.stride},
                      std::min(slice, lines.length - k),
                      std::min(kMostTileLines, lines.inner - i),
                      false};
      pass.reduce(tile, o * lines.inner + i, task / bundles * lines.inner + i);
    }
  });
}

/// Turns sums into the means, roots or logarithms that were asked for.
void finish(ReduceKind kind, const Lines& lines, float* out, Crew& crew) {
  using enum ReduceKind;
  const bool divides = kind == Mean || kind == Variance;
  if (!divides && kind != L2 && kind != LogSum) return;

  const auto length = static_cast<float>(lines.length);
  const kernels::Operand divisor{.data = &length, .uniform = true};
  const kernels::Unary function{kind == L2 ? UnaryKind::Sqrt : UnaryKind::Log};
  crew.for_ranges(lines.count(), grain_of(1), [&](Index first, Index last, int) {
    const Rows<float> sums{out + first, 0};
    if (divides) {
      active_kernels().zip({BinaryKind::Divide, {sums.data}, divisor, sums, 1, last - first});
    } else {
      active_kernels().map({function, {sums.data}, sums, 1, last - first});
    }
  });
}

void reduce_tiled(ReduceKind kind, const Lines& lines, const float* in, const float* centres,
                  float* out, float* scratch, Crew& crew) {
  using enum ReduceKind;
  const ReduceKind of_partials = kind == Max || kind == Min || kind == LogSumExp ? kind : Sum;

  for (Pass pass{kind, lines, in, scratch, centres};;) {
    const Lines partials = partials_of(pass.lines);
    if (partials.length == 1) pass.out = out;
    pass.lines.are_rows() ? reduce_along_rows(pass, crew) : reduce_down_columns(pass, crew);
    if (partials.length == 1) break;
    pass = {of_partials, partials, pass.out, pass.out + partials.count() * partials.length};
  }
  finish(kind, lines, out, crew);
}

// What follows is the generic path.

__extension__ using Int128 = __int128;

constexpr Index kWidestBundle = 256;

/// Neighbouring lines, which are reduced together.
template <typename T>
struct Bundle {
  const Lines& lines;
  const T* in;
  Index width;

  /// Combines term(x, i) over the elements x of each line i, into totals[i].
  template <typename Total, typename Combine, typename Term>
  void fold(Total* totals, Total identity, Combine combine, Term term) const {
    const Index length = lines.length;
    const Index count = width;
    std::fill_n(totals, count, identity);
    Index k = 0;

    if (lines.are_rows()) {
      // Four chains hide the latency of one.
      Total chains[] = {identity, identity, identity, identity};
      for (; k + 4 <= length; k += 4) {
#pragma GCC unroll 4
        for (Index c = 0; c < 4; ++c) chains[c] = combine(chains[c], term(in[k + c], 0));
      }
      totals[0] = combine(combine(chains[0], chains[1]), combine(chains[2], chains[3]));
    }
    for (; k < length; ++k) {
      const T* const row = in + k * lines.stride;
      for (Index i = 0; i < count; ++i) totals[i] = combine(totals[i], term(row[i], i));
    }
  }

  /// The same, and then out[i] = result(totals[i], i).
  template <typename Total, typename Combine, typename Term, typename Result>
  void reduce(T* out, Total identity, Combine combine, Term term, Result result) const {
    Total totals[kWidestBundle];
    fold(totals, identity, combine, term);
    for (Index i = 0; i < width; ++i) out[i] = result(totals[i], i);
  }
};

template <typename To>
constexpr auto kAs = [](auto x, Index /*line*/) { return static_cast<To>(x); };

template <typename T>
T from_real(double value) {
  if constexpr (std::is_integral_v<T>) {
    return truncate<T>(value);
  } else {
    return static_cast<T>(value);
  }
}

template <typename T>
void reduce_to_extremes(bool largest, const Bundle<T>& bundle, T* out) {
  using Limits = std::numeric_limits<T>;
  constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  largest ? bundle.fold(out, kLowest, kMax, kAs<T>) : bundle.fold(out, kHighest, kMin, kAs<T>);
}

/// The kinds that are taken in float64 whatever the type.
template <typename T>
void reduce_as_reals(ReduceKind kind, const Bundle<T>& bundle, const T* centres, T* out) {
  const std::plus<> add;
  if (kind == ReduceKind::LogSum) {
    bundle.reduce(out, 0.0, add, kAs<double>,
                  [](double sum, Index) { return from_real<T>(std::log(sum)); });
    return;
  }

  double shifts[kWidestBundle];
  if (kind == ReduceKind::LogSumExp) {
    reduce_to_extremes(true, bundle, out);
    std::transform(out, out + bundle.width, shifts, shift_for<double>);
    bundle.reduce(
        out, 0.0, add, [&](double x, Index i) { return std::exp(x - shifts[i]); },
        [&](double sum, Index i) { return from_real<T>(shifts[i] + std::log(sum)); });
    return;
  }

  for (Index i = 0; i < bundle.width; ++i) shifts[i] = centres != nullptr ? centres[i] : T{0};
  bundle.reduce(
      out, 0.0, add, [&](double x, Index i) { return (x - shifts[i]) * (x - shifts[i]); },
      [&](double sum, Index) {
        return from_real<T>(kind == ReduceKind::L2 ? std::sqrt(sum) : sum / bundle.lines.length);
      });
}

template <typename T>
void reduce_bundle(ReduceKind kind, const Bundle<T>& bundle, const T* centres, T* out) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
  using Exact = std::conditional_t<std::is_integral_v<T>, Int128, double>;
  const auto sum_of = [&](auto term) {
    bundle.reduce(out, Wrapping{0}, std::plus<Wrapping>{}, term, kAs<T>);
  };
  const auto magnitude = [](T x, Index) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number, and keeps its sign
    const auto wide = static_cast<Wrapping>(x);
    return std::is_signed_v<T> && x < T{0} ? -wide : wide;
  };
  const auto square = [](T x, Index) {
    return static_cast<Wrapping>(x) * static_cast<Wrapping>(x);
  };
  const auto mean = [length = bundle.lines.length](Exact sum, Index) {
    // An integer's NaN is zero.
    return length > 0 ? static_cast<T>(sum / length) : std::numeric_limits<T>::quiet_NaN();
  };

  using enum ReduceKind;
  switch (kind) {
    case Sum: sum_of(kAs<Wrapping>); break;
    case L1: sum_of(magnitude); break;
    case SumSquare: sum_of(square); break;
    case Mean: bundle.reduce(out, Exact{0}, std::plus<Exact>{}, kAs<Exact>, mean); break;
    case Product:
      bundle.reduce(out, Wrapping{1}, std::multiplies<Wrapping>{}, kAs<Wrapping>, kAs<T>);
      break;
    case Max:
    case Min: reduce_to_extremes(kind == Max, bundle, out); break;
    default: reduce_as_reals(kind, bundle, centres, out); break;
  }
}

}  // namespace

ReduceStages stages_of(ReduceKind kind) {
  using enum ReduceKind;
  switch (kind) {
    case SumSquare: return {SumSquare, Sum};
    case LogSum: return {Sum, LogSum};
    case Variance: return {Variance, Mean};
    default: return {kind, kind};
  }
}

Reduce::Reduce(ReduceKind kind, ElementType type, const Lines& lines)
    : kind_(kind), type_(type), lines_(lines) {}

bool Reduce::is_tiled() const {
  return type_ == ElementType::Float32 && kind_ != ReduceKind::Product && lines_.length > 0 &&
         lines_.inner > 0;
}

Index Reduce::scratch_bytes() const {
  if (!is_tiled()) return 0;
  Index partials = 0;
  for (Lines lines = partials_of(lines_); lines.length > 1; lines = partials_of(lines))
    partials += lines.count() * lines.length;
  return checked_multiply(partials, sizeof(float));
}

void Reduce::operator()(const void* in, void* out, void* scratch, Crew& crew,
                        const void* centres) const {
  if (is_tiled()) {
    reduce_tiled(kind_, lines_, static_cast<const float*>(in), static_cast<const float*>(centres),
                 static_cast<float*>(out), static_cast<float*>(scratch), crew);
    return;
  }

  for_each_bundle(lines_, kWidestBundle, crew, [&](Index o, Index i, Index width) {
    const Index line = o * lines_.inner + i;
    visit_type<TypeSet{kNumbers, ElementType::Bool}>(type_, [&]<typename T>(std::type_identity<T>) {
      const Bundle<T> bundle{lines_, static_cast<const T*>(in) + o * lines_.outer_stride + i,
                             width};
      T* const results = static_cast<T*>(out) + line;
      if constexpr (std::is_same_v<T, bool>) {
        reduce_to_extremes(kind_ == ReduceKind::Max, bundle, results);
      } else {
        reduce_bundle(kind_, bundle,
                      centres != nullptr ? static_cast<const T*>(centres) + line : nullptr,
                      results);
      }
    });
  });
}

}  // namespace redshank::compute
