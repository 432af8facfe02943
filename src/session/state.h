#pragma once

#include <functional>
#include <memory>

#include "formats/amendments.h"
#include "formats/model.h"
#include "passes/compile.h"
#include "redshank/session.h"
#include "runtime/program.h"
#include "session/overrides.h"
#include "session/signature.h"

namespace redshank {

/// The number of threads that SessionOptions::threads stands for.
int checked_thread_count(int requested);

/// Adds what the options change in a model as it is read.
formats::Amendments with_options(formats::Amendments amendments, const SessionOptions& options);

/// Runs `action`, and puts ONNX Runtime's phrase in front of any error that it throws.
auto loading_from(const std::filesystem::path& path, const auto& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail(error.code(), "Load model from {} failed: {}", path.string(), error.what());
  }
}

using ModelMaker = std::function<formats::Model()>;

/// What lies behind a Session.
struct SessionState {
  /// Takes a model whose graph is compiled.
  SessionState(formats::Model model, std::shared_ptr<compute::WeightStore> store, bool optimize,
               const runtime::ProgramOptions& options);

  // Session's constructors, for a model that is amended as it is read.
  static Session open(const std::filesystem::path& path, const SessionOptions& options,
                      const formats::Amendments& amendments,
                      const std::shared_ptr<ThreadPool>& pool);
  static Session open(std::span<const std::byte> bytes, const SessionOptions& options,
                      const formats::Amendments& amendments,
                      const std::shared_ptr<ThreadPool>& pool);

  /// The same for a model that is made in memory.
  static Session open(const SessionOptions& options, const ModelMaker& make);

  static const SessionState& of(const Session& session) { return *session.state_; }

  /// Runs the program that suits the given inputs. `results` is as for Program::run().
  void run(std::span<const NamedValue> given, std::span<Value> results,
           const runtime::RunControl& control) const;

  /// As Session::run_into().
  void run_into(std::span<const NamedValue> given, std::span<NamedValue> wanted,
                runtime::RunControl control) const;

  [[nodiscard]] std::optional<Device> device() const;

  Ports inputs;
  Ports outputs;
  ModelMetadata metadata;
  formats::Denotations denotations;
  passes::Rewrites rewrites;
  std::vector<std::string> warnings;
  std::size_t constant_bytes;
  bool has_loop;
  runtime::Program program;
  std::unique_ptr<Overrides> overrides;  // null unless a run may replace an initializer
};

}  // namespace redshank
