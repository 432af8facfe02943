#pragma once

#include <map>
#include <string>

#include "redshank/session.h"
#include "session/own_options.h"

namespace redshank::python {

/// What `add_session_config_entry` was given.
using Entries = std::map<std::string, std::string>;

inline SessionOptions options_of(int threads, bool optimize, const Entries& entries) {
  SessionOptions options{.threads = threads, .optimize = optimize};
  for (const auto& [key, value] : entries) tooling::apply_config_entry(options, key, value);
  return options;
}

}  // namespace redshank::python
