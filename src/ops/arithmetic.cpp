// Elementwise arithmetic. Most float32 nodes run as formulas on the vector kernels; this file holds
// what serves the rest.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "compute/scalar.h"
#include "ops/elementwise.h"
#include "ops/old_broadcast.h"
#include "ops/pointwise.h"
#include "ops/registry.h"
#include "ops/tracking.h"

namespace redshank::ops {
namespace {

using compute::kAdd;
using compute::kMax;
using compute::kMin;
using compute::kMultiply;
using compute::kNegate;
using compute::kSubtract;

// Functions of numbers.

[[noreturn]] void fail_division() {
  fail(ErrorCode::InvalidArgument, "divides an integer by zero.");
}

/// Whether dividing by `b` only negates. The processor traps if it does that to the least integer.
template <typename T>
bool negates(T b) {
  if (b == 0) fail_division();
  return std::is_signed_v<T> && b == static_cast<T>(-1);
}

constexpr auto kDivide = []<typename T>(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (negates(b)) return kNegate(a);
  }
  return static_cast<T>(a / b);
};

/// Has the sign of the dividend.
constexpr auto kRemainder = []<typename T>(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(negates(b) ? 0 : a % b);
  } else {
    return std::fmod(a, b);
  }
};

/// Has the sign of the divisor.
constexpr auto kModulo = []<typename T>(T a, T b) {
  const T rest = kRemainder(a, b);
  if (rest == 0) return static_cast<T>(std::copysign(0, b));
  return std::signbit(rest) != std::signbit(b) ? kAdd(rest, b) : rest;
};

template <typename T, typename Exponent>
T integer_power(T base, Exponent exponent) {
  if (std::cmp_less(exponent, 0)) base = kDivide(T{1}, base);

  T result = 1;
  for (; exponent != 0; exponent /= 2) {
    if (exponent % 2 != 0) result = kMultiply(result, base);
    base = kMultiply(base, base);
  }
  return result;
}

/// Saturates. A whole power that is in range is exact, though a double may not hold it.
template <typename T>
T real_power_of_integer(T base, double exponent) {
  const double estimate = std::pow(base, exponent);
  const bool is_whole = exponent >= 0 && exponent < 64 && exponent == std::trunc(exponent);
  return is_whole && std::abs(estimate) < static_cast<double>(std::numeric_limits<T>::max())
             ? integer_power(base, static_cast<int>(exponent))
             : compute::truncate<T>(estimate);
}

constexpr auto kPower = []<typename T, typename Exponent>(T base, Exponent exponent) {
  if constexpr (std::is_integral_v<T> && std::is_integral_v<Exponent>) {
    return integer_power(base, exponent);
  } else if constexpr (std::is_integral_v<T>) {
    return real_power_of_integer(base, exponent);
  } else if constexpr (std::is_integral_v<Exponent>) {
    // As a double, a large exponent would be even.
    const auto magnitude = static_cast<T>(std::pow(std::abs(base), exponent));
    return exponent % 2 != 0 ? std::copysign(magnitude, base) : magnitude;
  } else {
    return static_cast<T>(std::pow(base, exponent));
  }
};

constexpr auto kAbs = []<typename T>(T x) {
  if constexpr (std::is_integral_v<T>) {
    return x > 0 || std::is_unsigned_v<T> ? x : kNegate(x);
  } else {
    return std::abs(x);
  }
};

constexpr auto kSign = []<typename T>(T x) {
  if (x == 0 || std::isnan(x)) return x;
  return static_cast<T>(x > 0 ? 1 : -1);
};

constexpr auto kAcos = [](auto x) { return std::acos(x); };
constexpr auto kAcosh = [](auto x) { return std::acosh(x); };
constexpr auto kAsin = [](auto x) { return std::asin(x); };
constexpr auto kAsinh = [](auto x) { return std::asinh(x); };
constexpr auto kAtan = [](auto x) { return std::atan(x); };
constexpr auto kAtanh = [](auto x) { return std::atanh(x); };
constexpr auto kCeil = [](auto x) { return std::ceil(x); };
constexpr auto kCos = [](auto x) { return std::cos(x); };
constexpr auto kCosh = [](auto x) { return std::cosh(x); };
constexpr auto kErf = []<typename T>(T x) { return static_cast<T>(std::erf(x)); };
constexpr auto kExp = [](auto x) { return std::exp(x); };
constexpr auto kExpm1 = [](auto x) { return std::expm1(x); };
constexpr auto kFloor = [](auto x) { return std::floor(x); };
constexpr auto kLog = [](auto x) { return std::log(x); };
constexpr auto kLog1p = [](auto x) { return std::log1p(x); };
constexpr auto kReciprocal = [](auto x) { return 1 / x; };
constexpr auto kRound = [](auto x) { return std::rint(x); };
constexpr auto kSin = [](auto x) { return std::sin(x); };
constexpr auto kSinh = [](auto x) { return std::sinh(x); };
constexpr auto kSqrt = [](auto x) { return std::sqrt(x); };
constexpr auto kTan = [](auto x) { return std::tan(x); };
constexpr auto kTanh = [](auto x) { return std::tanh(x); };

// Functions of sizes.

Dim sum_of(Dim a, Dim b) { return a + b; }
Dim difference_of(Dim a, Dim b) { return a - b; }
Dim product_of(Dim a, Dim b) { return a * b; }

/// a / b, rounded towards zero.
Dim quotient_of(Dim a, Dim b) {
  if (b == 0) return Dim::unknown();
  if (a.is_number() && b.is_number()) return a.number() / b.number();
  const Dim down = floor_div(a, b);
  return (a.is_nonnegative() && b.is_nonnegative()) || down * b == a ? down : Dim::unknown();
}

Dim remainder_of(Dim a, Dim b) { return a - quotient_of(a, b) * b; }
Dim modulo_of(Dim a, Dim b) { return b == 0 ? Dim::unknown() : a - floor_div(a, b) * b; }

template <Dim (*Function)(Dim, Dim)>
Dim binary_rule(std::span<const Dim> x) {
  return is_moderate(x[0]) && is_moderate(x[1]) ? Function(x[0], x[1]) : Dim::unknown();
}

template <Dim (*Function)(Dim, Dim)>
Dim fold_rule(std::span<const Dim> x) {
  Dim result = x[0];
  for (const Dim next : x.subspan(1)) result = Function(result, next);
  return result;
}

Dim negation_rule(std::span<const Dim> x) { return is_moderate(x[0]) ? x[0] * -1 : Dim::unknown(); }
Dim magnitude_rule(std::span<const Dim> x) { return max(x[0], negation_rule(x)); }

// Kernels.

using Kernel = void (*)(const Batch&);

template <typename T, const auto& Function>
void unary_kernel(const Batch& batch) {
  map_elements(static_cast<T*>(batch.out), batch.count, Function, batch.input<T>(0));
}

/// Combines any number of inputs, from left to right.
template <typename T, const auto& Function>
void fold_kernel(const Batch& batch) {
  T* const out = static_cast<T*>(batch.out);
  const T* so_far = batch.input<T>(0);
  for (std::size_t i = 1; i < batch.inputs.size(); ++i) {
    map_elements(out, batch.count, Function, so_far, batch.input<T>(i));
    so_far = out;
  }
  if (so_far != out) std::copy_n(so_far, batch.count, out);
}

template <typename T>
void mean_kernel(const Batch& batch) {
  fold_kernel<T, kAdd>(batch);
  T* const out = static_cast<T*>(batch.out);
  map_elements(
      out, batch.count, [n = static_cast<T>(batch.inputs.size())](T sum) { return sum / n; }, out);
}

template <typename T>
void clip_kernel(const Batch& batch) {
  T* const out = static_cast<T*>(batch.out);
  const T* const x = batch.input<T>(0);
  const T* const low = batch.input<T>(1);
  const T* const high = batch.input<T>(2);
  map_elements(out, batch.count, kMax, x, low != nullptr ? low : x);
  if (high != nullptr) map_elements(out, batch.count, kMin, out, high);
}

template <typename T, typename Exponent>
void power_kernel(const Batch& batch) {
  map_elements(static_cast<T*>(batch.out), batch.count, kPower, batch.input<T>(0),
               batch.input<Exponent>(1));
}

// Operators.

template <const auto& Function, TypeSet Types, Elementwise::Rule Rule>
std::unique_ptr<Operator> make_unary(Setup& setup) {
  const ElementType type = setup.type(0, Types);
  const Kernel kernel = visit_type<Types>(
      type, []<typename T>(std::type_identity<T>) -> Kernel { return unary_kernel<T, Function>; });
  return make_elementwise(setup, {type, kernel, Rule});
}

template <const auto& Function, Elementwise::Rule Rule>
std::unique_ptr<Operator> make_fold(Setup& setup) {
  const ElementType type = setup.common_type(0, setup.input_count(), kNumbers);
  const Kernel kernel = visit_type<kNumbers>(
      type, []<typename T>(std::type_identity<T>) -> Kernel { return fold_kernel<T, Function>; });
  return make_elementwise(setup, {type, kernel, Rule});
}

std::unique_ptr<Operator> make_mod(Setup& setup) {
  const auto fmod = setup.attributes().get<Index>("fmod", 0);
  if (fmod != 0 && fmod != 1)
    fail(ErrorCode::InvalidGraph, "needs fmod to be 0 or 1, not {}.", fmod);
  return fmod == 1 ? make_fold<kRemainder, binary_rule<remainder_of>>(setup)
                   : make_fold<kModulo, binary_rule<modulo_of>>(setup);
}

std::unique_ptr<Operator> make_mean(Setup& setup) {
  const ElementType type = setup.common_type(0, setup.input_count(), kFloats);
  return make_elementwise(
      setup, {type, type == ElementType::Float32 ? mean_kernel<float> : mean_kernel<double>});
}

std::unique_ptr<Operator> make_pow(Setup& setup) {
  constexpr TypeSet kBases{kFloats, kIndices};
  const ElementType base = setup.type(0, kBases);
  const ElementType exponent = setup.type(1, {kNumbers, kNarrowFloats});

  const auto with = [&]<typename T, typename Exponent>(T, Exponent) {
    return make_elementwise(setup, {.result = base,
                                    .kernel = power_kernel<T, Exponent>,
                                    .read_as = {base, element_type_of<Exponent>()}});
  };
  if (base == ElementType::Float32 && exponent == base) return with(float{}, float{});

  return visit_type<kBases>(base, [&]<typename T>(std::type_identity<T>) {
    if (exponent == ElementType::UInt64) return with(T{}, std::uint64_t{});
    if (kIntegers.contains(exponent)) return with(T{}, std::int64_t{});
    return with(T{}, double{});
  });
}

class Clip final : public Elementwise {
 public:
  explicit Clip(Setup& setup) : Elementwise(setup, function(setup)) {}

  void infer(Inference& in) const override {
    for (const std::size_t bound : {1, 2}) in.require_single(bound);
    in.output(0, in.shape(0));
  }

 private:
  static Function function(const Setup& setup) {
    // Bounds that were attributes are float32, whatever the input is.
    const ElementType type = setup.common_type(0, setup.opset() < 11 ? 1 : 3, kNumbers);
    const auto kernel = visit_type<kNumbers>(
        type, []<typename T>(std::type_identity<T>) { return &clip_kernel<T>; });
    return {.result = type, .kernel = kernel, .read_as = {type, type, type}};
  }
};

void move_bounds_to_inputs(Graph& graph, Node& node) {
  if (node.opset >= 11) return;
  move_attribute_to_input(graph, node, "min", 1);
  move_attribute_to_input(graph, node, "max", 2);
}

template <const auto& Function, TypeSet Types = kFloats, Elementwise::Rule Rule = nullptr>
constexpr Definition unary(std::string_view name) {
  return {.name = name, .make = formula_or<make_unary<Function, Types, Rule>>};
}

template <Factory General>
constexpr Definition binary(std::string_view name, std::string_view note = {}) {
  return {.name = name, .make = with_old_broadcast<formula_or<General>>, .inputs = 2, .note = note};
}

template <Factory General>
constexpr Definition variadic(std::string_view name, std::string_view note = {}) {
  return {.name = name, .make = formula_or<General>, .inputs = {1, kAnyNumber}, .note = note};
}

constexpr std::string_view kDivisionNote = "Dividing an integer by zero is an error.";
constexpr std::string_view kNanNote = "A NaN in any input passes through.";

constexpr Definition kOperators[] = {
    binary<make_fold<kAdd, binary_rule<sum_of>>>("Add"),
    binary<make_fold<kDivide, binary_rule<quotient_of>>>("Div", kDivisionNote),
    binary<make_mod>("Mod", kDivisionNote),
    binary<make_fold<kMultiply, binary_rule<product_of>>>("Mul"),
    binary<make_pow>("Pow", "An integer to an integer's power is exact, and wraps."),
    binary<make_fold<kSubtract, binary_rule<difference_of>>>("Sub"),

    variadic<make_fold<kMax, fold_rule<max>>>("Max", kNanNote),
    variadic<make_mean>("Mean"),
    variadic<make_fold<kMin, fold_rule<min>>>("Min", kNanNote),
    variadic<make_fold<kAdd, nullptr>>("Sum"),

    unary<kAbs, kNumbers, magnitude_rule>("Abs"),
    unary<kAcos>("Acos"),
    unary<kAcosh>("Acosh"),
    unary<kAsin>("Asin"),
    unary<kAsinh>("Asinh"),
    unary<kAtan>("Atan"),
    unary<kAtanh>("Atanh"),
    unary<kCeil>("Ceil"),
    unary<kCos>("Cos"),
    unary<kCosh>("Cosh"),
    unary<kErf, kNumbers>("Erf"),
    unary<kExp>("Exp"),
    unary<kExpm1>("Expm1"),
    unary<kFloor>("Floor"),
    unary<kLog>("Log"),
    unary<kLog1p>("Log1p"),
    unary<kNegate, TypeSet{kFloats, kSignedIntegers}, negation_rule>("Neg"),
    unary<kReciprocal>("Reciprocal"),
    unary<kRound>("Round"),
    unary<kSign, kNumbers>("Sign"),
    unary<kSin>("Sin"),
    unary<kSinh>("Sinh"),
    unary<kSqrt>("Sqrt"),
    unary<kTan>("Tan"),
    unary<kTanh>("Tanh"),

    {.name = "Clip",
     .make = formula_or<make<Clip>>,
     .inputs = {1, 3},
     .upgrade = move_bounds_to_inputs},
};

}  // namespace

std::span<const Definition> arithmetic_operators() { return kOperators; }

}  // namespace redshank::ops
