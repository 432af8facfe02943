// The environment, which here is only a log and a number of threads.
#pragma once

#include <memory>
#include <optional>
#include <source_location>
#include <string>

#include "ort/types.h"

namespace redshank::ort {

/// Where messages go: to the client's function, or else to standard error.
struct LogSink {
  OrtLoggingFunction function = nullptr;
  void* context = nullptr;
};

/// A session's log. It falls silent once its sink is gone, as a client may release the environment,
/// and what its function uses, before a session.
struct Logger {
  std::weak_ptr<const LogSink> sink;
  OrtLoggingLevel threshold;
  std::string id;

  /// Writes the message, unless its severity is below the threshold.
  void write(OrtLoggingLevel severity, const std::string& message,
             std::source_location where = std::source_location::current()) const;
};

/// The severity with that number, or `otherwise` for -1.
OrtLoggingLevel to_severity(int level, OrtLoggingLevel otherwise);

struct OrtThreadingOptions {
  int threads = 0;
};

struct OrtEnv {
  std::shared_ptr<const LogSink> sink;
  OrtLoggingLevel threshold;
  std::string id;
  std::optional<OrtThreadingOptions> shared_threads;
};

}  // namespace redshank::ort
