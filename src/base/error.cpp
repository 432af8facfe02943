#include "base/error.h"

namespace redshank {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  throw Error(code, format_arguments(format, arguments));
}

}  // namespace redshank
