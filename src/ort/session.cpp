// Creating a session, and asking about its inputs, outputs and profile.

#include "ort/session.h"

#include <atomic>
#include <fstream>

#include "base/process.h"
#include "base/utf8_path.h"
#include "ort/served.h"
#include "ort/type_info.h"
#include "session/tooling.h"

namespace redshank::ort {
namespace {

/// Adds a line to the file that REDSHANK_TRACE names, as proof of which library answered.
void announce(const OrtLogger& logger) {
  const std::optional<std::string> path = system::environment_variable("REDSHANK_TRACE");
  if (!path) return;

  std::ofstream file(utf8_path(*path), std::ios::app);
  file << text("process {} created a session through the C ABI\n", system::process_id())
       << std::flush;
  if (!file)
    logger.write(ORT_LOGGING_LEVEL_WARNING, text("Cannot write to REDSHANK_TRACE, {}.", *path));
}

void check_is_wanted(const OrtSessionOptions& options) {
  if (std::atomic_ref(options.is_canceled))
    fail(static_cast<ErrorCode>(ORT_MODEL_LOAD_CANCELED), "The load was canceled by the caller.");
}

/// `origin` is a path or the model's bytes.
template <typename Origin>
OrtSession* create(const OrtEnv& environment, const Origin& origin,
                   const OrtSessionOptions* given) {
  const OrtSessionOptions defaults;
  const OrtSessionOptions& options = given != nullptr ? *given : defaults;
  options.check_optimized_format();
  check_is_wanted(options);

  auto own_sink = options.log_sink ? std::make_shared<const LogSink>(*options.log_sink) : nullptr;
  OrtLogger logger{own_sink ? own_sink : environment.sink,
                   to_severity(options.log_severity, environment.threshold),
                   options.log_id.empty() ? environment.id : options.log_id};

  const Threads threads = options.shares_threads && environment.shared_threads
                              ? *environment.shared_threads
                              : options.threading.make_threads();
  SessionOptions engine = options.engine;
  engine.threads = threads.count;
  formats::Amendments amendments = options.amendments;
  amendments.operators = make_operators(options, logger);

  auto trace =
      options.profile_prefix ? std::make_unique<tooling::Trace>(*options.profile_prefix) : nullptr;
  Session session = tooling::load(origin, engine, amendments, threads.pool);
  if (trace) trace->note_load();
  check_is_wanted(options);
  if (!options.optimized.path.empty())
    tooling::save_optimized(origin, engine, amendments, options.optimized);

  announce(logger);
  for (const std::string& warning : session.warnings())
    logger.write(ORT_LOGGING_LEVEL_WARNING, warning);
  logger.write(ORT_LOGGING_LEVEL_INFO,
               text("Session successfully initialized by Redshank {}.", version()));
  return new OrtSession{options.libraries,
                        std::make_shared<const LoadedModel>(std::move(session), std::move(logger),
                                                            std::move(own_sink), std::move(trace)),
                        Worker(threads.start)};
}

const Session& engine_of(const OrtSession& session) { return session.model->engine; }

const ValueInfo& port_at(std::span<const ValueInfo> ports, std::size_t index) {
  if (index >= ports.size()) {
    fail(ErrorCode::Fail, "The index {} is out of range: there are {}.", index, ports.size());
  }
  return ports[index];
}

OrtTypeInfo* describe(const OrtSession& session, const ValueInfo& port) {
  return new OrtTypeInfo(port, tooling::denotation(engine_of(session), port.name));
}

}  // namespace

LoadedModel::LoadedModel(Session loaded, OrtLogger log, std::shared_ptr<const LogSink> sink,
                         std::unique_ptr<tooling::Trace> profile)
    : engine(std::move(loaded)),
      logger(std::move(log)),
      own_sink(std::move(sink)),
      trace(std::move(profile)) {}

LoadedModel::~LoadedModel() {
  try {
    if (trace) trace->finish();
  } catch (const std::exception& error) {
    logger.write(ORT_LOGGING_LEVEL_ERROR, error.what());
  }
}

void CreateSession(const OrtEnv& environment, PathView path, const OrtSessionOptions* options,
                   OrtSession*& out) {
  out = create(environment, std::filesystem::path(path), options);
}

void CreateSessionFromArray(const OrtEnv& environment, const void* data, std::size_t size,
                            const OrtSessionOptions* options, OrtSession*& out) {
  out = create(environment,
               array_of("the model's bytes", static_cast<const std::byte*>(data), size), options);
}

void CreateSessionWithPrepackedWeightsContainer(const OrtEnv& environment, PathView path,
                                                const OrtSessionOptions* options,
                                                OrtPrepackedWeightsContainer* /*container*/,
                                                OrtSession*& out) {
  CreateSession(environment, path, options, out);
}

void CreateSessionFromArrayWithPrepackedWeightsContainer(
    const OrtEnv& environment, const void* data, std::size_t size, const OrtSessionOptions* options,
    OrtPrepackedWeightsContainer* /*container*/, OrtSession*& out) {
  CreateSessionFromArray(environment, data, size, options, out);
}

void ReleaseSession(OrtSession* session) { delete session; }

void SessionGetInputCount(const OrtSession& session, std::size_t& out) {
  out = engine_of(session).inputs().size();
}

void SessionGetOutputCount(const OrtSession& session, std::size_t& out) {
  out = engine_of(session).outputs().size();
}

void SessionGetOverridableInitializerCount(const OrtSession& session, std::size_t& out) {
  out = engine_of(session).overridable_initializers().size();
}

void SessionGetInputName(const OrtSession& session, std::size_t index, OrtAllocator& allocator,
                         char*& out) {
  out = copy_string(allocator, port_at(engine_of(session).inputs(), index).name).release();
}

void SessionGetOutputName(const OrtSession& session, std::size_t index, OrtAllocator& allocator,
                          char*& out) {
  out = copy_string(allocator, port_at(engine_of(session).outputs(), index).name).release();
}

void SessionGetOverridableInitializerName(const OrtSession& session, std::size_t index,
                                          OrtAllocator& allocator, char*& out) {
  const ValueInfo& port = port_at(engine_of(session).overridable_initializers(), index);
  out = copy_string(allocator, port.name).release();
}

void SessionGetInputTypeInfo(const OrtSession& session, std::size_t index, OrtTypeInfo*& out) {
  out = describe(session, port_at(engine_of(session).inputs(), index));
}

void SessionGetOutputTypeInfo(const OrtSession& session, std::size_t index, OrtTypeInfo*& out) {
  out = describe(session, port_at(engine_of(session).outputs(), index));
}

void SessionGetOverridableInitializerTypeInfo(const OrtSession& session, std::size_t index,
                                              OrtTypeInfo*& out) {
  out = describe(session, port_at(engine_of(session).overridable_initializers(), index));
}

/// The name is empty if no profile is being recorded.
void SessionEndProfiling(OrtSession& session, OrtAllocator& allocator, char*& out) {
  tooling::Trace* const trace = session.model->trace.get();
  out = copy_string(allocator, trace != nullptr ? trace->finish().string() : "").release();
}

void SessionGetProfilingStartTimeNs(const OrtSession& session, std::uint64_t& out) {
  out = session.model->trace ? session.model->trace->start_nanoseconds() : 0;
}

}  // namespace redshank::ort
