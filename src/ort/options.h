#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/amendments.h"
#include "ort/custom_operators.h"
#include "ort/environment.h"
#include "ort/key_values.h"
#include "redshank/session.h"
#include "session/optimized_model.h"

namespace redshank::ort {

struct OrtSessionOptions {
  /// Throws if the optimised model is wanted in ONNX Runtime's own format.
  void check_optimized_format() const;

  Libraries libraries;
  std::vector<std::shared_ptr<const Domain>> domains;
  SessionOptions engine;  // but for its threads
  OrtThreadingOptions threading;
  formats::Amendments amendments;
  std::vector<Tensor> initializers;  // keep alive what the amendments point into
  Entries config;
  bool shares_threads = false;  // takes its threads from the environment
  std::optional<std::string> profile_prefix;
  tooling::ModelDestination optimized{};  // of no effect while its path is empty
  mutable bool is_canceled = false;       // another thread may set it, so it is used atomically

  // Each falls back on the environment's.
  std::optional<LogSink> log_sink;
  std::string log_id;
  int log_severity = -1;

  // Hints that are kept only to be read back.
  ExecutionMode execution_mode = ORT_SEQUENTIAL;
  bool memory_pattern = true;
};

struct OrtRunOptions {
  RunOptions engine;
  Entries config;
  std::optional<std::string> profile_prefix;
  std::string tag;
  int log_severity = -1;
  int log_verbosity = 0;
};

}  // namespace redshank::ort
