// Profiles in ONNX Runtime's form: a JSON file of Chrome trace events. Like session/tooling.h, this
// is exported but not promised to stay.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "base/abandonable_mutex.h"
#include "base/leaf_mutex.h"
#include "redshank/session.h"

namespace redshank::tooling {

/// The events of one profile, from its construction until finish(). Thread-safe.
class Trace {
 public:
  /// The file will be called `prefix`, then the present date and time, then ".json". A forked child
  /// puts its process's number before that ending.
  REDSHANK_API explicit Trace(std::string_view prefix);

  /// When the trace began, since the Unix epoch.
  [[nodiscard]] std::uint64_t start_nanoseconds() const { return start_nanoseconds_; }

  /// Records the time since the trace began as the loading of the model.
  REDSHANK_API void note_load();

  /// Session::run_into(), recorded step by step unless the trace is finished or full.
  REDSHANK_API void run_into(const Session& session, std::span<const NamedValue> inputs,
                             std::span<NamedValue> outputs, const RunOptions& options);

  /// Writes the file and returns its path, or an empty one if that has been done. After a failure
  /// it may be called again.
  REDSHANK_API std::filesystem::path finish();

 private:
  [[nodiscard]] double elapsed_seconds() const;
  [[nodiscard]] bool is_recording();
  void append(std::string_view events, std::size_t count);

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::uint64_t start_nanoseconds_;
  std::filesystem::path path_;
  int process_;

  AbandonableMutex finishing_;
  LeafMutex mutex_;
  std::string events_;  // each after a comma
  std::size_t count_ = 0;
  bool finished_ = false;
};

}  // namespace redshank::tooling
