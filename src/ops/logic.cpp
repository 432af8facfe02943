// Operators that give or take booleans.

#include <cmath>
#include <functional>
#include <limits>

#include "ops/elementwise.h"
#include "ops/old_broadcast.h"
#include "ops/registry.h"
#include "ops/tracking.h"

namespace redshank::ops {
namespace {

using Kernel = void (*)(const Batch&);

// What is proved about sizes, as 1, 0 or unknown.

Dim verdict(bool proved, bool disproved) {
  if (proved || disproved) return proved ? 1 : 0;
  return Dim::unknown();
}

Dim opposite(Dim truth) { return verdict(truth == 0, truth == 1); }

Dim is_less(Dim a, Dim b) {
  if (a.is_number() && b.is_number()) return a.number() < b.number() ? 1 : 0;
  if (!is_moderate(a) || !is_moderate(b)) return Dim::unknown();
  return verdict((below(a, 0) && b.is_nonnegative()) || (b - a - 1).is_nonnegative(),
                 (below(b, 1) && a.is_nonnegative()) || (a - b).is_nonnegative());
}

Dim equal_rule(std::span<const Dim> x) {
  return verdict(x[0] == x[1], is_less(x[0], x[1]) == 1 || is_less(x[1], x[0]) == 1);
}
Dim less_rule(std::span<const Dim> x) { return is_less(x[0], x[1]); }
Dim greater_rule(std::span<const Dim> x) { return is_less(x[1], x[0]); }
Dim less_or_equal_rule(std::span<const Dim> x) { return opposite(greater_rule(x)); }
Dim greater_or_equal_rule(std::span<const Dim> x) { return opposite(less_rule(x)); }

Dim not_rule(std::span<const Dim> x) { return opposite(x[0]); }
Dim and_rule(std::span<const Dim> x) {
  return verdict(x[0] == 1 && x[1] == 1, x[0] == 0 || x[1] == 0);
}
Dim or_rule(std::span<const Dim> x) {
  return verdict(x[0] == 1 || x[1] == 1, x[0] == 0 && x[1] == 0);
}

Dim where_rule(std::span<const Dim> x) {
  if (x[0].is_number()) return x[0] == 0 ? x[2] : x[1];
  return x[1] == x[2] ? x[1] : Dim::unknown();
}

// Kernels.

/// Flags are compared as the truths that they stand for.
template <typename T, typename Compare>
void compare_kernel(const Batch& batch) {
  using Stored = std::conditional_t<std::is_same_v<T, bool>, Flag, T>;
  const auto compare = [](Stored a, Stored b) {
    return Compare{}(static_cast<T>(a), static_cast<T>(b));
  };
  map_elements(static_cast<Flag*>(batch.out), batch.count, compare, batch.input<Stored>(0),
               batch.input<Stored>(1));
}

void not_kernel(const Batch& batch) {
  map_elements(static_cast<Flag*>(batch.out), batch.count, std::logical_not{},
               batch.input<Flag>(0));
}

template <typename T>
void where_kernel(const Batch& batch) {
  const auto choose = [](Flag condition, T a, T b) { return condition != 0 ? a : b; };
  map_elements(static_cast<T*>(batch.out), batch.count, choose, batch.input<Flag>(0),
               batch.input<T>(1), batch.input<T>(2));
}

// Operators.

/// The type in which values are examined.
ElementType widened(ElementType type) {
  return TypeSet{kNarrowFloats, kFloat8s}.contains(type) ? ElementType::Float32 : type;
}

/// With `Swapped`, Compare takes the inputs in reverse, so that a > b shares the loops of b < a.
template <typename Compare, TypeSet Types, Elementwise::Rule Rule, bool Swapped = false>
std::unique_ptr<Operator> make_comparison(Setup& setup) {
  const ElementType type = widened(setup.common_type(0, 2, Types));
  const Kernel kernel = visit_type<Types>(
      type, []<typename T>(std::type_identity<T>) -> Kernel { return compare_kernel<T, Compare>; });

  Elementwise::Function function{ElementType::Bool, kernel, Rule, {type, type}};
  if constexpr (Swapped) {
    function.kernel = [kernel](const Batch& batch) {
      const void* const inputs[] = {batch.inputs[1], batch.inputs[0]};
      kernel({inputs, batch.out, batch.count});
    };
  }
  return make_elementwise(setup, std::move(function));
}

std::unique_ptr<Operator> make_equal(Setup& setup) {
  if (setup.common_type(0, 2) == ElementType::String) {
    return make_elementwise(setup,
                            {ElementType::Bool, compare_kernel<std::string_view, std::equal_to<>>});
  }
  constexpr TypeSet kTypes{kNumbers, kNarrowFloats, ElementType::Bool};
  return make_comparison<std::equal_to<>, kTypes, equal_rule>(setup);
}

std::unique_ptr<Operator> make_not(Setup& setup) {
  return make_elementwise(setup, {setup.type(0, ElementType::Bool), not_kernel, not_rule});
}

std::unique_ptr<Operator> make_where(Setup& setup) {
  setup.type(0, ElementType::Bool);
  const ElementType type = setup.common_type(1, 3);
  const Kernel kernel = visit_size(
      size_of(type), []<typename T>(std::type_identity<T>) -> Kernel { return where_kernel<T>; });
  return make_elementwise(setup, {type, kernel, where_rule});
}

/// An operator that asks `question` of each floating-point element.
template <typename Question>
std::unique_ptr<Operator> make_test(Setup& setup, Question question) {
  const ElementType type = widened(setup.type(0, {kFloats, kNarrowFloats, kFloat8s}));
  const auto kernel = [type, question](const Batch& batch) {
    visit_type<kFloats>(type, [&]<typename T>(std::type_identity<T>) {
      map_elements(static_cast<Flag*>(batch.out), batch.count, question, batch.input<T>(0));
    });
  };
  return make_elementwise(setup,
                          {.result = ElementType::Bool, .kernel = kernel, .read_as = {type}});
}

std::unique_ptr<Operator> make_is_nan(Setup& setup) {
  return make_test(setup, [](auto x) { return std::isnan(x); });
}

std::unique_ptr<Operator> make_is_inf(Setup& setup) {
  // Nothing equals NaN, so it stands for an infinity that is not wanted.
  using Limits = std::numeric_limits<float>;
  const auto sought = [&](std::string_view flag) {
    return setup.attributes().flag(flag, true) ? Limits::infinity() : Limits::quiet_NaN();
  };
  return make_test(setup, [high = sought("detect_positive"), low = -sought("detect_negative")](
                              auto x) { return x == high || x == low; });
}

template <typename Compare, TypeSet Types, Elementwise::Rule Rule, bool Swapped = false>
constexpr Definition comparison(std::string_view name) {
  return {.name = name,
          .make = with_old_broadcast<make_comparison<Compare, Types, Rule, Swapped>>,
          .inputs = 2};
}

constexpr TypeSet kOrdered{kNumbers, kNarrowFloats};
constexpr TypeSet kBool = ElementType::Bool;

constexpr Definition kOperators[] = {
    comparison<std::less<>, kOrdered, less_rule>("Less"),
    comparison<std::less<>, kOrdered, greater_rule, true>("Greater"),
    comparison<std::less_equal<>, kOrdered, less_or_equal_rule>("LessOrEqual"),
    comparison<std::less_equal<>, kOrdered, greater_or_equal_rule, true>("GreaterOrEqual"),
    comparison<std::bit_and<>, kBool, and_rule>("And"),
    comparison<std::bit_or<>, kBool, or_rule>("Or"),
    comparison<std::bit_xor<>, kBool, nullptr>("Xor"),
    {.name = "Equal", .make = with_old_broadcast<make_equal>, .inputs = 2},
    {.name = "IsInf", .make = make_is_inf},
    {.name = "IsNaN", .make = make_is_nan},
    {.name = "Not", .make = make_not},
    {.name = "Where", .make = make_where, .inputs = 3},
};

}  // namespace

std::span<const Definition> logic_operators() { return kOperators; }

}  // namespace redshank::ops
