#pragma once

#include <memory>
#include <span>

#include "ort/options.h"
#include "ort/value.h"
#include "ort/worker.h"
#include "redshank/session.h"
#include "session/trace.h"

namespace redshank::ort {

/// An output that a client asks for.
struct Request {
  std::string_view name;
  OrtValue value{};  // the tensor to write into, if the client supplies one; afterwards, the result
  bool on_device = false;
};

/// A session, with its log and its profile. It needs neither its environment nor its options.
struct LoadedModel {
  LoadedModel(Session loaded, OrtLogger log, std::shared_ptr<const LogSink> sink,
              std::unique_ptr<tooling::Trace> profile);
  LoadedModel(const LoadedModel&) = delete;
  LoadedModel& operator=(const LoadedModel&) = delete;

  /// Writes the profile, if that is still to do.
  ~LoadedModel();

  /// The inputs are the engine's values. There may be no options.
  void run(const OrtRunOptions* options, std::span<const NamedValue> inputs,
           std::span<Request> requests) const;

  Session engine;
  OrtLogger logger;
  std::shared_ptr<const LogSink> own_sink;  // null if the log is the environment's
  std::unique_ptr<tooling::Trace> trace;    // null without profiling
};

struct OrtSession {
  Libraries libraries;                       // which may hold its log's or its threads' functions
  std::shared_ptr<const LoadedModel> model;  // shared with asynchronous runs
  Worker worker;
};

}  // namespace redshank::ort
