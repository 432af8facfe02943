#include "compute/numerals.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "base/element_types.h"
#include "compute/convert.h"

namespace redshank::compute {
namespace {

constexpr TypeSet kWhole{kIntegers, kTinyIntegers, ElementType::Bool};

template <typename T>
T load_as(ElementType type, const void* number) {
  T value{};
  convert(type, number, element_type_of<T>(), &value, 1);
  return value;
}

template <typename Real>
std::string write_real(Real value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "INF" : "-INF";

  const Real magnitude = std::abs(value);
  const bool is_plain =
      value == 0 || (magnitude >= static_cast<Real>(1e-4) && magnitude < static_cast<Real>(1e16));
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), value,
                                is_plain ? std::chars_format::fixed : std::chars_format::scientific)
                      .ptr};
}

/// Without the blanks and the plus sign, which from_chars does not take.
std::string_view bare(std::string_view numeral) {
  constexpr std::string_view kBlanks = " \t\n\v\f\r";
  numeral.remove_prefix(std::min(numeral.find_first_not_of(kBlanks), numeral.size()));
  numeral = numeral.substr(0, numeral.find_last_not_of(kBlanks) + 1);
  if (numeral.starts_with('+') && !numeral.starts_with("+-")) numeral.remove_prefix(1);
  return numeral;
}

/// Whether a numeral that is out of a floating-point type's range is too large, or too small.
bool is_too_large(std::string_view numeral) {
  const std::size_t mark = std::min(numeral.find_first_of("eE"), numeral.size());
  const std::size_t point = std::min(numeral.find('.'), mark);
  const auto places = static_cast<Index>(point - numeral.find_first_of("123456789"));
  if (mark == numeral.size()) return places > 0;

  const std::string_view power = bare(numeral.substr(mark + 1));
  Index exponent = 0;
  if (std::from_chars(power.data(), power.data() + power.size(), exponent).ec != std::errc{})
    return !power.starts_with('-');
  return exponent > -places;
}

template <typename T>
std::optional<T> parse(std::string_view numeral) {
  T value{};
  const auto [stop, error] =
      std::from_chars(numeral.data(), numeral.data() + numeral.size(), value);
  if (stop != numeral.data() + numeral.size() || error == std::errc::invalid_argument)
    return std::nullopt;
  if (error == std::errc{}) return value;

  if constexpr (std::is_integral_v<T>) {
    return std::nullopt;
  } else {
    value = is_too_large(numeral) ? std::numeric_limits<T>::infinity() : 0;
    return numeral.starts_with('-') ? -value : value;
  }
}

}  // namespace

std::string write_numeral(ElementType type, const void* number) {
  if (type == ElementType::UInt64) return std::to_string(load_as<std::uint64_t>(type, number));
  if (kWhole.contains(type)) return std::to_string(load_as<std::int64_t>(type, number));
  return type == ElementType::Float64 ? write_real(load_as<double>(type, number))
                                      : write_real(load_as<float>(type, number));
}

void read_numeral(std::string_view numeral, ElementType type, void* number,
                  Float8Rounding rounding) {
  const std::string_view digits = bare(numeral);
  const auto store = [&]<typename T>(std::optional<T> value) {
    if (value) convert(element_type_of<T>(), &*value, type, number, 1, rounding);
    return value.has_value();
  };

  if (kWhole.contains(type) &&
      (store(parse<std::int64_t>(digits)) || store(parse<std::uint64_t>(digits))))
    return;
  if (type == ElementType::Float32 ? store(parse<float>(digits)) : store(parse<double>(digits)))
    return;
  fail(ErrorCode::InvalidArgument, "cannot read '{}' as a number.", numeral);
}

}  // namespace redshank::compute
