#pragma once

#include <memory>

#include "formats/model.h"
#include "passes/compile.h"
#include "redshank/session.h"
#include "runtime/program.h"
#include "session/overrides.h"
#include "session/signature.h"

namespace redshank {

/// The number of threads that SessionOptions::threads stands for.
int checked_thread_count(int requested);

/// What lies behind a Session.
struct SessionState {
  /// Takes a model whose graph is compiled.
  SessionState(formats::Model model, std::shared_ptr<compute::WeightStore> store, bool optimize,
               const runtime::ProgramOptions& options);

  static const SessionState& of(const Session& session) { return *session.state_; }

  /// Runs the program that suits the given inputs. `results` is as for Program::run().
  void run(std::span<const NamedValue> given, std::span<Value> results,
           const runtime::RunControl& control) const;

  Ports inputs;
  Ports outputs;
  ModelMetadata metadata;
  passes::Rewrites rewrites;
  runtime::Program program;
  std::unique_ptr<Overrides> overrides;  // null unless a run may replace an initializer
};

}  // namespace redshank
