#include "session/own_options.h"

#include <array>
#include <atomic>
#include <cstdio>
#include <string>

#include "base/cpu.h"
#include "base/error.h"
#include "base/number_from.h"
#include "base/process.h"
#include "base/spelling.h"
#include "base/utf8_path.h"

namespace redshank {
namespace {

constexpr std::string_view kPrefix = "redshank.";

Precision parse_precision(std::string_view key, std::string_view value) {
  if (value != "full" && value != "fast")
    fail(ErrorCode::InvalidArgument, "The option '{}' must be 'full' or 'fast', not '{}'.", key,
         value);
  return value == "fast" ? Precision::Fast : Precision::Full;
}

std::size_t parse_bytes(std::string_view key, std::string_view value) {
  if (const auto bytes = number_from<std::size_t>(value)) return *bytes;
  fail(ErrorCode::InvalidArgument,
       "The option '{}' must be a number of bytes, such as '500000000', not '{}'.", key, value);
}

/// They are separated by commas. A backslash makes the next character a part of the name.
std::vector<std::string> parse_names(std::string_view value) {
  std::vector<std::string> names(value.empty() ? 0 : 1);
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (value[i] == '\\' && i + 1 < value.size()) {
      names.back() += value[++i];
    } else if (value[i] == ',') {
      names.emplace_back();
    } else if (value[i] != ' ' || !names.back().empty()) {
      names.back() += value[i];
    }
  }
  return names;
}

/// Throws if a key that is not known was meant for Redshank.
void check_is_foreign(std::string_view key) {
  const std::string lower = lower_case(key);
  const std::size_t dot = lower.find('.');
  if (dot == std::string::npos) return;

  // Each half is compared alone, or the prefix would make all keys look alike.
  const std::string prefix = lower.substr(0, dot + 1);
  const std::array<std::string, 5> names{"companion", "memory_limit", "outputs", "precision",
                                         "winograd"};
  if (const std::string* const guess = nearest(lower.substr(dot + 1), names);
      guess != nullptr && nearest(prefix, std::array{std::string(kPrefix)}) != nullptr) {
    fail(ErrorCode::InvalidArgument, "Redshank has no option called '{}'. Did you mean '{}{}'?",
         key, kPrefix, *guess);
  }
  if (prefix == kPrefix) {
    fail(ErrorCode::InvalidArgument, "Redshank has no option called '{}'. After '{}' it takes {}.",
         key, kPrefix, quoted_list(names));
  }
}

void warn_of_misspelt_variables() {
  constexpr std::string_view kStart = "REDSHANK_";
  const std::array<std::string, 4> names{"CACHE_DIR", "GPU_LIMITS", "ISA", "TRACE"};
  for (const std::string_view variable : system::environment_names()) {
    if (!variable.starts_with(kStart)) continue;

    const std::string_view name = variable.substr(kStart.size());
    const std::string* const guess = nearest(name, names);
    if (guess == nullptr || *guess == name) continue;
    const std::string warning = text(
        "redshank: warning: {0}{1} has no effect. Did you mean {0}{2}?\n", kStart, name, *guess);
    std::fputs(warning.c_str(), stderr);
  }
}

}  // namespace

void tooling::apply_config_entry(SessionOptions& options, std::string_view key,
                                 std::string_view value) {
  if (key == "redshank.companion") {
    options.companion = utf8_path(value);
  } else if (key == "redshank.outputs") {
    options.outputs = parse_names(value);
  } else if (key == "redshank.memory_limit") {
    options.memory_limit = parse_bytes(key, value);
  } else if (key == "redshank.precision") {
    options.precision = parse_precision(key, value);
  } else if (key == "redshank.winograd") {
    options.winograd = parse_switch(key, value);
  } else if (key == "session.disable_cpu_ep_fallback") {
    options.cpu_fallback = value != "1";
  } else {
    check_is_foreign(key);
  }
}

bool parse_switch(std::string_view key, std::string_view value) {
  if (value == "1" || value == "True" || value == "true") return true;
  if (value == "0" || value == "False" || value == "false") return false;
  fail(ErrorCode::InvalidArgument, "The option '{}' must be '0' or '1', not '{}'.", key, value);
}

void check_environment() {
  static std::atomic_flag warned;
  if (!warned.test_and_set()) warn_of_misspelt_variables();
  active_kernels();  // or a bad REDSHANK_ISA would be blamed on the first node to need one
}

}  // namespace redshank
