#pragma once

#include "base/text.h"
#include "redshank/error.h"

namespace redshank {

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

/// Throws an Error with a formatted message.
template <typename... Arguments>
[[noreturn, gnu::cold]] void fail(ErrorCode code, fmt::format_string<const Arguments&...> format,
                                  const Arguments&... arguments) {
  throw_error(code, format, fmt::make_format_args(arguments...));
}

}  // namespace redshank
