#pragma once

#include <memory>

#include "formats/model.h"
#include "redshank/session.h"
#include "runtime/program.h"
#include "session/signature.h"

namespace redshank {

/// The number of threads that SessionOptions::threads stands for.
int checked_thread_count(int requested);

/// What lies behind a Session.
struct SessionState {
  /// Takes a model whose graph is compiled.
  SessionState(formats::Model model, std::shared_ptr<compute::WeightStore> store,
               const runtime::ProgramOptions& options);

  static const SessionState& of(const Session& session) { return *session.state_; }

  Ports inputs;
  Ports outputs;
  ModelMetadata metadata;
  runtime::Program program;
};

}  // namespace redshank
