#include "ort/environment.h"

#include <cstdio>
#include <filesystem>

#include "ort/served.h"

namespace redshank::ort {
namespace {

OrtEnv* make_environment(LogSink sink, int level, const char* id,
                         const OrtThreadingOptions* threads) {
  return new OrtEnv{std::make_shared<const LogSink>(sink),
                    to_severity(level, ORT_LOGGING_LEVEL_WARNING), id != nullptr ? id : "",
                    threads != nullptr ? std::optional(*threads) : std::nullopt};
}

}  // namespace

void Logger::write(OrtLoggingLevel severity, const std::string& message,
                   std::source_location where) const {
  const std::shared_ptr<const LogSink> target = sink.lock();
  if (severity < threshold || !target) return;

  if (target->function == nullptr) {
    constexpr const char* kSeverities[] = {"verbose", "info", "warning", "error", "fatal"};
    const std::string line =
        text("redshank: {}: {}{}{}\n", kSeverities[severity], id, id.empty() ? "" : ": ", message);
    std::fputs(line.c_str(), stderr);
    return;
  }
  const std::string place =
      text("{}:{}", std::filesystem::path(where.file_name()).filename().c_str(), where.line());
  target->function(target->context, severity, "redshank", id.c_str(), place.c_str(),
                   message.c_str());
}

OrtLoggingLevel to_severity(int level, OrtLoggingLevel otherwise) {
  if (level < -1 || level > ORT_LOGGING_LEVEL_FATAL) {
    fail(ErrorCode::InvalidArgument, "A log's severity must be from 0 to 4, not {}.", level);
  }
  return level == -1 ? otherwise : static_cast<OrtLoggingLevel>(level);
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
void SetGlobalIntraOpNumThreads(OrtThreadingOptions& options, int count) {
  options.threads = count;
}
void ReleaseThreadingOptions(OrtThreadingOptions* options) { delete options; }

}  // namespace redshank::ort
