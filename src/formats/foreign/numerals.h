// The numbers in a network's settings, where those are text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/number_from.h"

namespace redshank::formats {

/// Nothing, unless all of it is a number that fits. Whole ones are read as int32_t, as the
/// frameworks read them, so a product of two cannot overflow an Index.
template <typename Number>
std::optional<Number> parse_number(std::string_view numeral) {
  if (numeral.starts_with('+')) numeral.remove_prefix(1);
  return number_from<Number>(numeral);
}

}  // namespace redshank::formats
