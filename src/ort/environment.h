// The environment, which here is only a log and the threads that sessions may share.
#pragma once

#include <memory>
#include <optional>
#include <source_location>
#include <string>

#include "base/host_threads.h"
#include "ort/types.h"

namespace redshank::ort {

/// Where messages go: to the client's function, or else to standard error.
struct LogSink {
  OrtLoggingFunction function = nullptr;
  void* context = nullptr;
};

/// A session's log. It falls silent once its sink is gone, as a client may release the environment,
/// and what its function uses, before a session.
struct OrtLogger {
  std::weak_ptr<const LogSink> sink;
  OrtLoggingLevel threshold;
  std::string id;

  /// Writes the message, unless its severity is below the threshold.
  void write(OrtLoggingLevel severity, const std::string& message,
             std::source_location where = std::source_location::current()) const;

  /// The same, for a message from a place that the client describes.
  void write_from(const std::string& place, OrtLoggingLevel severity,
                  const std::string& message) const;
};

/// The severity with that number, or `otherwise` for -1.
OrtLoggingLevel to_severity(int level, OrtLoggingLevel otherwise);

/// The threads that a session runs on.
struct Threads {
  int count = 0;

  // Both are null unless the client supplies the threads.
  ThreadStarter start{};
  std::shared_ptr<ThreadPool> pool{};
};

struct OrtThreadingOptions {
  /// Has the client start its threads, if it supplies them.
  [[nodiscard]] Threads make_threads() const;

  int count = 0;
  OrtCustomCreateThreadFn create = nullptr;
  OrtCustomJoinThreadFn join = nullptr;
  void* creation_options = nullptr;
};

struct OrtEnv {
  std::shared_ptr<const LogSink> sink;
  OrtLoggingLevel threshold;
  std::string id;
  std::optional<Threads> shared_threads;
};

}  // namespace redshank::ort
