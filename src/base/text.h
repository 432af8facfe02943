#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>

namespace redshank {

std::string format_arguments(fmt::string_view format, fmt::format_args arguments);

/// fmt::format, with the library's bulk compiled once instead of in every file.
template <typename... Arguments>
std::string text(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
  return format_arguments(format, fmt::make_format_args(arguments...));
}

/// A shape as messages show it: "(2,11,32)".
std::string to_string(std::span<const std::int64_t> sizes);

}  // namespace redshank
