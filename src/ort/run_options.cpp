#include "ort/options.h"
#include "ort/served.h"

namespace redshank::ort {

void CreateRunOptions(OrtRunOptions*& out) { out = new OrtRunOptions; }
void ReleaseRunOptions(OrtRunOptions* options) { delete options; }

void RunOptionsSetTerminate(OrtRunOptions& options) { options.engine.terminate = true; }
void RunOptionsUnsetTerminate(OrtRunOptions& options) { options.engine.terminate = false; }

void RunOptionsEnableProfiling(OrtRunOptions& options, PathView prefix) {
  options.profile_prefix = std::filesystem::path(prefix).string();
}
void RunOptionsDisableProfiling(OrtRunOptions& options) { options.profile_prefix.reset(); }

void RunOptionsSetRunTag(OrtRunOptions& options, std::string_view tag) { options.tag = tag; }
void RunOptionsGetRunTag(const OrtRunOptions& options, const char*& out) {
  out = options.tag.c_str();
}

void RunOptionsSetRunLogSeverityLevel(OrtRunOptions& options, int level) {
  options.log_severity = level;
}
void RunOptionsGetRunLogSeverityLevel(const OrtRunOptions& options, int& out) {
  out = options.log_severity;
}

void RunOptionsSetRunLogVerbosityLevel(OrtRunOptions& options, int level) {
  options.log_verbosity = level;
}
void RunOptionsGetRunLogVerbosityLevel(const OrtRunOptions& options, int& out) {
  out = options.log_verbosity;
}

void AddRunConfigEntry(OrtRunOptions& options, std::string_view key, std::string_view value) {
  if (key.empty()) fail(ErrorCode::InvalidArgument, "The key of a config entry cannot be empty.");
  options.config[std::string(key)] = value;
}

const char* GetRunConfigEntry(const OrtRunOptions& options, std::string_view key) {
  return find_entry(options.config, key);
}

}  // namespace redshank::ort
