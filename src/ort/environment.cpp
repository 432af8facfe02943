#include "ort/environment.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "ort/served.h"
#include "session/tooling.h"

namespace redshank::ort {
namespace {

OrtEnv* make_environment(LogSink sink, int level, const char* id,
                         const OrtThreadingOptions* threads) {
  return new OrtEnv{std::make_shared<const LogSink>(sink),
                    to_severity(level, ORT_LOGGING_LEVEL_WARNING), id != nullptr ? id : "",
                    threads != nullptr ? std::optional(threads->make_threads()) : std::nullopt};
}

std::string place_of(const std::filesystem::path& file, std::int64_t line) {
  return text("{}:{}", file.filename().string(), line);
}

}  // namespace

void OrtLogger::write(OrtLoggingLevel severity, const std::string& message,
                      std::source_location where) const {
  if (severity >= threshold)
    write_from(place_of(where.file_name(), where.line()), severity, message);
}

void OrtLogger::write_from(const std::string& place, OrtLoggingLevel severity,
                           const std::string& message) const {
  const std::shared_ptr<const LogSink> target = sink.lock();
  if (severity < threshold || !target) return;

  if (target->function == nullptr) {
    constexpr const char* kSeverities[] = {"verbose", "info", "warning", "error", "fatal"};
    const std::string line =
        text("redshank: {}: {}{}{}\n", kSeverities[severity], id, id.empty() ? "" : ": ", message);
    std::fputs(line.c_str(), stderr);
    return;
  }
  target->function(target->context, severity, "redshank", id.c_str(), place.c_str(),
                   message.c_str());
}

OrtLoggingLevel to_severity(int level, OrtLoggingLevel otherwise) {
  if (level < -1 || level > ORT_LOGGING_LEVEL_FATAL) {
    fail(ErrorCode::InvalidArgument, "A log's severity must be from 0 to 4, not {}.", level);
  }
  return level == -1 ? otherwise : static_cast<OrtLoggingLevel>(level);
}

Threads OrtThreadingOptions::make_threads() const {
  // As in ONNX Runtime, a negative number stands for the default.
  Threads threads{std::max(count, 0)};
  if (create == nullptr) return threads;
  if (join == nullptr)
    fail(ErrorCode::Fail, "There is a function to create threads, but none to join them.");

  threads.start = [*this](void (*work)(void*), void* argument) -> std::function<void()> {
    const OrtCustomHandleType* const thread = create(creation_options, work, argument);
    if (thread == nullptr) fail(ErrorCode::Fail, "The function that creates threads gave none.");
    return std::bind_front(join, thread);
  };
  threads.pool = tooling::make_pool(threads.count, threads.start);
  return threads;
}

void CreateEnv(OrtLoggingLevel level, const char* id, OrtEnv*& out) {
  out = make_environment({}, level, id, nullptr);
}

void CreateEnvWithCustomLogger(OrtLoggingFunction function, void* context, OrtLoggingLevel level,
                               const char* id, OrtEnv*& out) {
  out = make_environment({function, context}, level, id, nullptr);
}

void CreateEnvWithGlobalThreadPools(OrtLoggingLevel level, const char* id,
                                    const OrtThreadingOptions* threads, OrtEnv*& out) {
  out = make_environment({}, level, id, threads);
}

void CreateEnvWithCustomLoggerAndGlobalThreadPools(OrtLoggingFunction function, void* context,
                                                   OrtLoggingLevel level, const char* id,
                                                   const OrtThreadingOptions* threads,
                                                   OrtEnv*& out) {
  out = make_environment({function, context}, level, id, threads);
}

void CreateEnvWithOptions(const OrtEnvCreationOptions& options, OrtEnv*& out) {
  out = make_environment({options.custom_logging_function, options.custom_logging_param},
                         options.logging_severity_level, options.log_id, options.threading_options);
}

void UpdateEnvWithCustomLogLevel(OrtEnv& environment, OrtLoggingLevel level) {
  environment.threshold = to_severity(level, environment.threshold);
}

void ReleaseEnv(OrtEnv* environment) { delete environment; }

void CreateThreadingOptions(OrtThreadingOptions*& out) { out = new OrtThreadingOptions; }
void SetGlobalIntraOpNumThreads(OrtThreadingOptions& options, int count) { options.count = count; }
void SetGlobalCustomCreateThreadFn(OrtThreadingOptions& options, OrtCustomCreateThreadFn create) {
  options.create = create;
}
void SetGlobalCustomJoinThreadFn(OrtThreadingOptions& options, OrtCustomJoinThreadFn join) {
  options.join = join;
}
void SetGlobalCustomThreadCreationOptions(OrtThreadingOptions& options, void* creation_options) {
  options.creation_options = creation_options;
}
void ReleaseThreadingOptions(OrtThreadingOptions* options) { delete options; }

void Logger_LogMessage(const OrtLogger& logger, OrtLoggingLevel severity, std::string_view message,
                       PathView file, int line, std::string_view function) {
  logger.write_from(text("{} {}", place_of(file, line), function),
                    to_severity(severity, logger.threshold), std::string(message));
}

void Logger_GetLoggingSeverityLevel(const OrtLogger& logger, OrtLoggingLevel& out) {
  out = logger.threshold;
}

}  // namespace redshank::ort
