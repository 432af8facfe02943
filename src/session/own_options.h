// The options that ONNX Runtime does not have: config entries, and environment variables.
#pragma once

#include <string_view>

#include "redshank/session.h"

namespace redshank {

namespace tooling {

/// Applies a config entry, if it is one of Redshank's. Throws if it is a misspelling of one, or has
/// a bad value. Any other is ignored.
REDSHANK_API void apply_config_entry(SessionOptions& options, std::string_view key,
                                     std::string_view value);

}  // namespace tooling

/// The value of an option that is on or off. Python's booleans arrive by their names.
bool parse_switch(std::string_view key, std::string_view value);

/// Throws if a variable has a bad value. Warns, once in a process, of each that is a misspelling of
/// one that Redshank reads.
void check_environment();

}  // namespace redshank
