// fmt is compiled into this file, so the library depends on no shared copy of it.
#define FMT_HEADER_ONLY

#include "base/text.h"

#include <fmt/ranges.h>

namespace redshank {

std::string format_arguments(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

std::string to_string(std::span<const std::int64_t> sizes) {
  return fmt::format("({})", fmt::join(sizes, ","));
}

}  // namespace redshank
