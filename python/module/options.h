#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "redshank/session.h"
#include "session/own_options.h"

namespace redshank::python {

/// What `add_session_config_entry` was given.
using Entries = std::map<std::string, std::string>;

/// Each has its name and its options.
using Providers = std::vector<std::pair<std::string, Entries>>;

inline SessionOptions options_of(int threads, bool optimize, const Entries& entries,
                                 const Providers& providers) {
  SessionOptions options{.threads = threads, .optimize = optimize};
  for (const auto& [name, settings] : providers) options.providers.push_back({name, settings});
  for (const auto& [key, value] : entries) tooling::apply_config_entry(options, key, value);
  return options;
}

}  // namespace redshank::python
