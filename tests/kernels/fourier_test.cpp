#include <complex>
#include <numbers>

#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

std::complex<double> root_of_unity(Index e, Index n) {
  return std::polar(1.0,
                    -2 * std::numbers::pi * static_cast<double>(e % n) / static_cast<double>(n));
}

template <typename T>
void check_pass(void (*kernel)(const Butterflies<T>&), Guard guard, Index radix, Index run) {
  constexpr Index kGroups = 3;
  constexpr Index kStep = 2;
  const Index n = radix * kGroups;
  const Index size = n * run;

  std::vector<T> roots(2 * n * kStep);
  for (Index e = 0; e < n; ++e) {
    roots[e * kStep] = static_cast<T>(root_of_unity(e, n).real());
    roots[(n + e) * kStep] = static_cast<T>(root_of_unity(e, n).imag());
  }

  const GuardedRows memory[] = {{guard, 2, size * Index{sizeof(T)}, size * Index{sizeof(T)}},
                                {guard, 2, size * Index{sizeof(T)}, size * Index{sizeof(T)}}};
  T* const in = reinterpret_cast<T*>(memory[0].data());
  T* const out = reinterpret_cast<T*>(memory[1].data());
  for (Index i = 0; i < 2 * size; ++i) in[i] = static_cast<T>(std::sin(i * i));
  kernel({{in, size}, {out, size}, {roots.data(), n * kStep}, kStep, radix, kGroups, run});

  // Each term is under 2 in size, and passes through fewer than 8 roundings of half an epsilon.
  const double tolerance = static_cast<double>(8 * radix) * std::numeric_limits<T>::epsilon();
  for (Index i = 0; i < size; ++i) {
    const Index k = i / run % radix;
    std::complex<double> sum;
    for (Index e = i / run / radix; e < n; e += kGroups) {
      const Index from = e * run + i % run;
      sum += std::complex<double>(in[from], in[size + from]) * root_of_unity(k * e, n);
    }
    ASSERT_LE(std::abs(std::complex<double>(out[i], out[size + i]) - sum), tolerance)
        << "radix " << radix << ", run " << run << ", element " << i;
  }
}

template <typename T>
void check_passes(void (*kernel)(const Butterflies<T>&), Guard guard) {
  for (const Index radix : {2, 3, 4, 5, 7}) {
    for (const Index run : {1, 2, 3, 4, 5, 8, 9, 24}) check_pass(kernel, guard, radix, run);
  }
}

TEST_P(Kernels, butterflies_MakeAPassOfEveryRadixAndRun) {
  check_passes(table().butterflies, guard());
}

TEST_P(Kernels, butterflies_float64_MakeAPassOfEveryRadixAndRun) {
  check_passes(table().butterflies_float64, guard());
}

}  // namespace
}  // namespace redshank::kernels
