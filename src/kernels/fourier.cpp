// Each butterfly is written once, for a V that is a vector of either precision or a single number.
// Nothing is fused, so that all widths round alike.

#include "kernels/isa.h"

namespace redshank::kernels::REDSHANK_ISA {
namespace {

template <typename V>
struct Complex {
  V re;
  V im;

  Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
  Complex operator-(Complex other) const { return {re - other.re, im - other.im}; }

  template <typename T>
  [[nodiscard]] Complex scaled(T factor) const {
    return {re * factor, im * factor};
  }
  template <typename T>
  [[nodiscard]] Complex times(Complex<T> other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  [[nodiscard]] Complex times_i() const { return {-im, re}; }
};

/// The transform of `x`, in place. roots[k] is exp(-2 pi i k / Radix).
template <int Radix, typename V, typename T>
void transform(Complex<V> (&x)[Radix], const Complex<T> (&roots)[Radix]) {
  if constexpr (Radix == 2) {
    const Complex<V> difference = x[0] - x[1];
    x[0] = x[0] + x[1];
    x[1] = difference;
  } else if constexpr (Radix == 4) {
    const Complex<V> even[] = {x[0] + x[2], x[0] - x[2]};
    const Complex<V> odd[] = {x[1] + x[3], (x[1] - x[3]).times_i()};
    x[0] = even[0] + odd[0];
    x[1] = even[1] - odd[1];
    x[2] = even[0] - odd[0];
    x[3] = even[1] + odd[1];
  } else {
    // Inputs j and Radix - j meet conjugate roots, and so do those two outputs.
    constexpr int kPairs = Radix / 2;
    const Complex<V> first = x[0];
    Complex<V> sums[kPairs];
    Complex<V> differences[kPairs];
    REDSHANK_UNROLL
    for (int j = 1; j <= kPairs; ++j) {
      sums[j - 1] = x[j] + x[Radix - j];
      differences[j - 1] = x[j] - x[Radix - j];
      x[0] = x[0] + sums[j - 1];
    }
    REDSHANK_UNROLL
    for (int k = 1; k <= kPairs; ++k) {
      Complex<V> cosines = first + sums[0].scaled(roots[k].re);
      Complex<V> sines = differences[0].scaled(roots[k].im);
      REDSHANK_UNROLL
      for (int j = 2; j <= kPairs; ++j) {
        cosines = cosines + sums[j - 1].scaled(roots[j * k % Radix].re);
        sines = sines + differences[j - 1].scaled(roots[j * k % Radix].im);
      }
      x[k] = cosines + sines.times_i();
      x[Radix - k] = cosines - sines.times_i();
    }
  }
}

/// The pass, for a run that is at least one V long.
template <int Radix, typename V, typename T>
[[gnu::flatten]] void pass_of(const Butterflies<T>& shared) {
  constexpr Index kWidth = sizeof(V) / sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  const Butterflies<T> args = shared;  // a copy, which no store can be suspected of changing
  const auto root = [&](Index e) {
    const T* const re = args.roots.data + e * args.root_step;
    return Complex<T>{re[0], re[args.roots.stride]};
  };

  Complex<T> roots[Radix];
  REDSHANK_UNROLL
  for (int k = 0; k < Radix; ++k) roots[k] = root(k * args.groups);

  for (Index g = 0; g < args.groups; ++g) {
    Complex<T> twiddles[Radix];
    REDSHANK_UNROLL
    for (int k = 0; k < Radix; ++k) twiddles[k] = root(k * g);

    for (Index next = 0; next < args.run; next += kWidth) {
      const Index q = smaller(next, args.run - kWidth);  // the last overlaps the one before it
      Complex<V> x[Radix];
      REDSHANK_UNROLL
      for (int j = 0; j < Radix; ++j) {
        const T* const from = args.in.data + (j * args.groups + g) * args.run + q;
        V re;
        V im;
        __builtin_memcpy(&re, from, sizeof(V));
        __builtin_memcpy(&im, from + args.in.stride, sizeof(V));
        x[j] = {re, im};
      }
      transform(x, roots);
      REDSHANK_UNROLL
      for (int k = 0; k < Radix; ++k) {
        const auto [re, im] = k == 0 ? x[k] : x[k].times(twiddles[k]);
        T* const to = args.out.data + (g * Radix + k) * args.run + q;
        __builtin_memcpy(to, &re, sizeof(V));
        __builtin_memcpy(to + args.out.stride, &im, sizeof(V));
      }
    }
  }
}

/// Picks the widest vector, of at most `Bytes`, that the run fills.
template <int Radix, int Bytes = kLanes * 4, typename T>
void pass(const Butterflies<T>& args) {
  if constexpr (Bytes < 16) {
    pass_of<Radix, T>(args);
  } else if (args.run * Index{sizeof(T)} < Bytes) {
    pass<Radix, Bytes / 2>(args);
  } else {
    using V [[gnu::vector_size(Bytes)]] = T;
    pass_of<Radix, V>(args);
  }
}

template <typename T>
void dispatch(const Butterflies<T>& args) {
  switch (args.radix) {
    case 2: pass<2>(args); break;
    case 3: pass<3>(args); break;
    case 4: pass<4>(args); break;
    case 5: pass<5>(args); break;
    default: pass<7>(args); break;
  }
}

}  // namespace

void butterflies(const Butterflies<float>& args) { dispatch(args); }
void butterflies_float64(const Butterflies<double>& args) { dispatch(args); }

}  // namespace redshank::kernels::REDSHANK_ISA
