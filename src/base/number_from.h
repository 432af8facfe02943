#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace redshank {

/// Nothing, unless all of `numeral` is a decimal number that fits. It may have no plus sign.
template <typename Number>
std::optional<Number> number_from(std::string_view numeral) {
  Number number{};
  const auto [end, error] = std::from_chars(numeral.begin(), numeral.end(), number);
  return error == std::errc() && end == numeral.end() ? std::optional(number) : std::nullopt;
}

}  // namespace redshank
