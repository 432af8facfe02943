// Arithmetic on single numbers of any type, defined for every operand: integers wrap.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

namespace redshank::compute {

/// A number in a type whose arithmetic cannot overflow. A narrow unsigned one would become an int.
template <typename T>
auto wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(value) + 0U;
  } else {
    return value;
  }
}

inline constexpr auto kAdd = []<typename T>(T a, T b) {
  return static_cast<T>(wrapping(a) + wrapping(b));
};
inline constexpr auto kSubtract = []<typename T>(T a, T b) {
  return static_cast<T>(wrapping(a) - wrapping(b));
};
inline constexpr auto kMultiply = []<typename T>(T a, T b) {
  return static_cast<T>(wrapping(a) * wrapping(b));
};
inline constexpr auto kNegate = []<typename T>(T a) { return static_cast<T>(-wrapping(a)); };

// These two pass a NaN through from either side.
inline constexpr auto kMin = []<typename T>(T a, T b) {
  const T least = a < b ? a : b;
  return std::isnan(a) ? a : least;
};
inline constexpr auto kMax = []<typename T>(T a, T b) {
  const T greatest = a > b ? a : b;
  return std::isnan(a) ? a : greatest;
};

/// Rounds towards zero. A value out of range gives the nearest integer in range, and NaN gives
/// zero.
template <typename Integer, typename Real>
Integer truncate(Real value) {
  using Limits = std::numeric_limits<Integer>;
  if (value >= static_cast<Real>(Limits::max())) return Limits::max();
  if (value > static_cast<Real>(Limits::min())) return static_cast<Integer>(value);
  return std::isnan(value) ? 0 : Limits::min();
}

}  // namespace redshank::compute
