// Products in the types that are too rare for packed weights and an epilogue. A tile has the shape
// of the float32 product's.

#include "kernels/vec.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

// A panel of this depth fills half of L1, or less.
constexpr Index kPanelDepth = kLanes > 8 ? 128 : 256;

/// a * b + c, where a float64 rounds once if the processor can.
template <typename T>
inline T multiply_add(T a, T b, T c) {
#if defined(__AVX2__) || defined(__aarch64__)
  using Doubles = double __attribute__((vector_size(kVectorBytes)));
  if constexpr (__is_same(T, double)) return __builtin_fma(a, b, c);
#ifdef __AVX2__
  if constexpr (__is_same(T, Doubles)) return REDSHANK_AVX(fmadd_pd)(a, b, c);
#else
  if constexpr (__is_same(T, Doubles)) return vfmaq_f64(c, a, b);
#endif
#endif
  return a * b + c;
}

template <typename T>
struct PanelRow {
  using Vector = VectorOf<T>;
  static constexpr Index kWidth = kPanelVectors * kLanesOf<T>;

  /// What is beyond `count` is zero.
  static PanelRow load(const T* from, Index stride, Index count) {
    if (stride == 1 && count == kWidth) [[likely]]
      return {{read<Vector>(from), read<Vector>(from + kLanesOf<T>)}};
    T elements[kWidth] = {};
    for (Index j = 0; j < count; ++j) elements[j] = from[j * stride];
    return read<PanelRow>(elements);
  }

  void store(T* to, Index count) const {
    if (count == kWidth) [[likely]] {
      write(to, vectors[0]);
      write(to + kLanesOf<T>, vectors[1]);
    } else {
      const Vector copy[] = {vectors[0], vectors[1]};
      __builtin_memcpy(to, copy, static_cast<size_t>(count) * sizeof(T));
    }
  }

  Vector vectors[kPanelVectors];
};

/// Adds the product of `Height` rows of `a` with a panel to the first `columns` columns of `c`.
template <int Height, typename T>
[[gnu::noinline]] void accumulate_tile(Rows<const T> a, const PanelRow<T>* panel, Index depth,
                                       Rows<T> c, Index columns) {
  PanelRow<T> sums[Height];
  REDSHANK_UNROLL
  for (int r = 0; r < Height; ++r) sums[r] = PanelRow<T>::load(c.data + r * c.stride, 1, columns);

  for (Index k = 0; k < depth; ++k) {
    REDSHANK_UNROLL
    for (int r = 0; r < Height; ++r) {
      const VectorOf<T> factor = filled(a.data[r * a.stride + k]);
      REDSHANK_UNROLL
      for (int v = 0; v < kPanelVectors; ++v)
        sums[r].vectors[v] = multiply_add(factor, panel[k].vectors[v], sums[r].vectors[v]);
    }
  }

  REDSHANK_UNROLL
  for (int r = 0; r < Height; ++r) sums[r].store(c.data + r * c.stride, columns);
}

/// The same for any number of rows, in ever shorter tiles.
template <int Height = kTileRows, typename T>
void accumulate_tiles(Index rows, Rows<const T> a, const PanelRow<T>* panel, Index depth, Rows<T> c,
                      Index columns) {
  for (; rows >= Height; rows -= Height) {
    accumulate_tile<Height>(a, panel, depth, c, columns);
    a.data += Height * a.stride;
    c.data += Height * c.stride;
  }
  if constexpr (Height > 1) accumulate_tiles<Height / 2>(rows, a, panel, depth, c, columns);
}

/// Adds `Count` rows of `b` from `first` on, weighted by the only row of `a`.
template <int Count, typename T>
void accumulate_rows(const Product<T> args, Index first) {
  const T* const b = args.b + first * args.b_depth_stride;
  T factors[Count];
  __builtin_memcpy(factors, args.a.data + first, sizeof factors);
  for (Index j = 0; j < args.columns; ++j) {
    T sum = args.c.data[j];
    REDSHANK_UNROLL
    for (int k = 0; k < Count; ++k)
      sum = multiply_add(factors[k], b[k * args.b_depth_stride + j], sum);
    args.c.data[j] = sum;
  }
}

template <typename T>
void multiply(const Product<T>& args) {
  for (Index r = 0; r < args.rows; ++r) {
    __builtin_memset(args.c.data + r * args.c.stride, 0,
                     static_cast<size_t>(args.columns) * sizeof(T));
  }

  // One row reads each element of `b` once, so none is worth packing.
  if (args.rows == 1 && args.b_column_stride == 1) {
    Index k = 0;
    for (; k + 4 <= args.depth; k += 4) accumulate_rows<4>(args, k);
    for (; k < args.depth; ++k) accumulate_rows<1>(args, k);
    return;
  }

  PanelRow<T> panel[kPanelDepth];
  for (Index first = 0; first < args.depth; first += kPanelDepth) {
    const Index depth = smaller(kPanelDepth, args.depth - first);
    for (Index column = 0; column < args.columns; column += PanelRow<T>::kWidth) {
      const Index width = smaller(PanelRow<T>::kWidth, args.columns - column);
      const T* const b = args.b + first * args.b_depth_stride + column * args.b_column_stride;
      for (Index k = 0; k < depth; ++k)
        panel[k] = PanelRow<T>::load(b + k * args.b_depth_stride, args.b_column_stride, width);
      accumulate_tiles(args.rows, {args.a.data + first, args.a.stride}, panel, depth,
                       {args.c.data + column, args.c.stride}, width);
    }
  }
}

}  // namespace

void product_float64(const Product<double>& args) { multiply(args); }
void product_uint32(const Product<uint32_t>& args) { multiply(args); }
void product_uint64(const Product<uint64_t>& args) { multiply(args); }

}  // namespace redshank::kernels::REDSHANK_ISA
