// Elementary functions on vectors and, for those that models lean on, on quads. Each passes NaN
// through.
//
// The polynomials are minimax fits (Lawson's iteration in float64) on the stated intervals.
#pragma once

#include "kernels/quad.h"

namespace redshank::kernels::REDSHANK_ISA {

/// Horner's rule, highest coefficient first.
template <typename V, typename... Rest>
inline V polynomial(V x, float highest, float next, Rest... rest) {
  V sum = mul_add(x, highest, splat(next));
  ((sum = mul_add(sum, x, splat(rest))), ...);
  return sum;
}

// Adding this rounds a small number to an integer n, and leaves n + 127 in the low bits, from where
// one shift makes 2^n. That gives zero for n = -127 and infinity for n = 128.
inline constexpr float kPowerRounder = kRounder + 127;

template <typename V>
inline V power_of_two(V rounded) {
  return each([](Vec v) { return from_bits(to_bits(v) << 23U); }, rounded);
}

inline constexpr float kLog2E = 1.44269504F;
inline constexpr float kLn2High = 0.693359375F;  // nine bits, so that n * kLn2High is exact
inline constexpr float kLn2Low = -2.12194440e-4F;

/// exp(x) as 2^n * (1 + fraction).
template <typename V>
struct Exponential {
  V rounded;  // n + kPowerRounder
  V fraction;
};

template <typename V>
inline Exponential<V> split_exponential(V x) {
  const V rounded = mul_add(x, kLog2E, splat(kPowerRounder));
  const V n = rounded - kPowerRounder;
  const V r = mul_add(n, -kLn2Low, mul_add(n, -kLn2High, x));

  // (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2; the relative error of the fraction is 1.3e-8.
  const V q =
      polynomial(r, 0.00138825297F, 0.00836652225F, 0.0416671998F, 0.166665436F, 0.499999982F);
  return {rounded, mul_add(q, r * r, r)};
}

template <typename V>
inline V exp(V x) {
  const Exponential<V> e = split_exponential(clamp(x, -104, 89));

  // Scaling in two halves reaches the subnormals and the largest floats.
  const V half = mul_add(e.rounded - kPowerRounder, 0.5F, splat(kPowerRounder));
  const V rest = e.rounded - half + kPowerRounder;
  return (e.fraction + 1) * power_of_two(half) * power_of_two(rest);
}

/// exp(x) - 1 for x below 88, accurate near zero.
template <typename V>
inline V expm1(V x) {
  const Exponential<V> e = split_exponential(at_least(x, splat(-87)));
  const V scale = power_of_two(e.rounded);
  return mul_add(e.fraction, scale, scale - 1);
}

/// 2^x for x in [-127, 128], flushed to zero and to infinity within half a unit of the ends.
template <typename V>
inline V quick_exp2(V x) {
  const V rounded = x + kPowerRounder;
  const V r = x - (rounded - kPowerRounder);

  // 2^r for |r| <= 1/2, to 9.2e-8.
  return power_of_two(rounded) * polynomial(r, 0.00132647423F, 0.00967151798F, 0.0555073376F,
                                            0.24022242F, 0.693146978F, 1.0F);
}

/// exp(x) for x <= 0. Its relative error grows with -x, but its absolute error stays below 2e-7,
/// which is what counts in a sum that also holds exp(0).
template <typename V>
inline V exp_of_negative(V x) {
  return quick_exp2(at_least(x * kLog2E, splat(-127)));
}

/// 1 + exp(-slope * x)
template <typename V>
inline V logistic_divisor(V x, float slope) {
  return quick_exp2(clamp(x * (-slope * kLog2E), -127, 128)) + 1;
}

template <typename V>
inline V tanh(V x) {
  const V e = expm1(at_most(abs(x), splat(10)) * 2);
  return with_sign(e / (e + 2), x);
}

inline Vec log(Vec x) {
  const auto subnormal = x < 0x1p-126F;
  const Bits bits = to_bits(subnormal ? x * 0x1p23F : x);

  // x = 2^n * m, with m between the roots of one half and of two.
  const Ints exponent = __builtin_bit_cast(Ints, bits - 0x3f3504f3U) >> 23;
  const Vec m = from_bits(bits - (__builtin_bit_cast(Bits, exponent) << 23U));
  const Vec n = to_reals(exponent) - (subnormal ? splat(23) : Vec{});

  // log(m) = 2 atanh(s), by its series.
  const Vec s = (m - 1) / (m + 1);
  const Vec series = s * polynomial(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2.0F);
  const Vec finite = mul_add(n, kLn2High, mul_add(n, kLn2Low, series));

  const Vec not_positive = x == 0 ? splat(-kInfinity) : splat(__builtin_nanf(""));
  const Vec positive = x < kInfinity ? finite : x;
  return x > 0 ? positive : not_positive;
}

inline Vec softplus(Vec x) {
  // log(1 + e), with the rounding error of 1 + e put back.
  const Vec e = exp(-abs(x));
  const Vec sum = e + 1;
  return at_least(x, Vec{}) + (log(sum) + (e - (sum - 1)) / sum);
}

/// Beyond this many deviations, the normal distribution's tail is below 1e-9.
inline constexpr float kTailEnd = 6;

/// The probability that a standard normal variable exceeds t, for t in [0, kTailEnd].
template <typename V>
inline V normal_tail(V t) {
  // The tail's binary logarithm, fitted so that max(t, 1) times the tail is within 1.4e-7.
  return quick_exp2(polynomial(t, 4.07445259e-6F, -1.47024781e-5F, -0.000552078011F, 0.00759330544F,
                               -0.0528418336F, -0.459106614F, -1.15111474F, -1.0F));
}

inline Vec erf(Vec x) {
  // erf(x) / x as a polynomial in x^2, for |x| <= 1, to 1.2e-9.
  const Vec small = x * polynomial(x * x, 7.85381106e-5F, -0.000801017979F, 0.00518832627F,
                                   -0.0268538113F, 0.112835851F, -0.376126258F, 1.12837917F);
  const Vec tail = normal_tail(at_most(abs(x) * 1.41421356F, splat(kTailEnd)));
  return abs(x) > 1 ? with_sign(mul_add(tail, -2, splat(1)), x) : small;
}

template <typename V>
inline V gelu(V x) {
  const V t = each([](Vec size) { return size < kTailEnd ? size : Vec{}; }, abs(x));
  return each([](Vec a, Vec b, Vec c) { return mul_add(-a, b, c); }, t, normal_tail(t),
              at_least(x, Vec{}));
}

template <typename V>
inline V gelu_tanh(V x) {
  // (1 + tanh(u)) / 2 = sigmoid(2u), and u = sqrt(2 / pi) * (x + 0.044715 x^3).
  return x / logistic_divisor(x * polynomial(x * x, 0.044715F, 1.0F), 1.59576912F);
}

}  // namespace redshank::kernels::REDSHANK_ISA
