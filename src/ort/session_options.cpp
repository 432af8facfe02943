#include <atomic>

#include "base/number_from.h"
#include "base/utf8_path.h"
#include "ort/options.h"
#include "ort/served.h"
#include "ort/value.h"
#include "session/own_options.h"

namespace redshank::ort {
namespace {

constexpr std::string_view kFolderKey = "session.model_external_initializers_file_folder_path";
constexpr std::string_view kFormatKey = "session.save_model_format";
constexpr std::string_view kDataKey = "session.optimized_model_external_initializers_file_name";
constexpr std::string_view kLeastBytesKey =
    "session.optimized_model_external_initializers_min_size_in_bytes";

std::size_t parse_size(std::string_view key, std::string_view value) {
  if (const auto size = number_from<std::size_t>(value)) return *size;
  fail(ErrorCode::InvalidArgument, "The option '{}' must be a size, not '{}'.", key, value);
}

/// Makes a config entry take effect. ONNX Runtime's other entries tune what Redshank does not have.
void apply_entry(OrtSessionOptions& options, std::string_view key, std::string_view value) {
  if (key == kFolderKey) {
    options.amendments.folder = utf8_path(value);
  } else if (key == kDataKey) {
    options.optimized.external_data = utf8_path(value);
  } else if (key == kLeastBytesKey) {
    options.optimized.least_external_bytes = parse_size(key, value);
  } else {
    tooling::apply_config_entry(options.engine, key, value);
  }
}

std::int64_t checked_size(std::string_view axis, std::int64_t size) {
  if (size < 0) fail(ErrorCode::InvalidArgument, "The size of '{}' cannot be {}.", axis, size);
  return size;
}

void replace_initializer(OrtSessionOptions& options, std::string_view name, const OrtValue& value,
                         bool must_be_used) {
  const Tensor tensor = Device::of(value.tensor()) ? download(value.tensor()) : value.tensor();
  if (tensor.type() == ElementType::String) {
    fail(ErrorCode::InvalidArgument, "The initializer '{}' cannot be replaced by strings.", name);
  }
  const formats::Amendments::Initializer initializer{
      tensor.type(), {tensor.shape().begin(), tensor.shape().end()}, tensor.data(), must_be_used};
  if (!options.amendments.initializers.emplace(name, initializer).second) {
    fail(ErrorCode::InvalidArgument, "An initializer called '{}' has already been added.", name);
  }
  options.initializers.push_back(tensor);
}

}  // namespace

void OrtSessionOptions::check_optimized_format() const {
  const char* const format = find_entry(config, kFormatKey);
  const bool is_ort = format != nullptr && *format != '\0' ? std::string_view(format) == "ORT"
                                                           : optimized.path.extension() == ".ort";
  if (is_ort && !optimized.path.empty()) {
    fail(ErrorCode::NotImplemented,
         "Cannot write {}: Redshank writes ONNX files, and not ONNX Runtime's .ort format.",
         optimized.path.string());
  }
}

void CreateSessionOptions(OrtSessionOptions*& out) { out = new OrtSessionOptions; }
void CloneSessionOptions(const OrtSessionOptions& options, OrtSessionOptions*& out) {
  out = new OrtSessionOptions(options);
}
void ReleaseSessionOptions(OrtSessionOptions* options) { delete options; }

void SetIntraOpNumThreads(OrtSessionOptions& options, int count) {
  options.threading.count = count;
}
void DisablePerSessionThreads(OrtSessionOptions& options) { options.shares_threads = true; }

void SessionOptionsSetCustomCreateThreadFn(OrtSessionOptions& options,
                                           OrtCustomCreateThreadFn create) {
  options.threading.create = create;
}
void SessionOptionsSetCustomJoinThreadFn(OrtSessionOptions& options, OrtCustomJoinThreadFn join) {
  options.threading.join = join;
}
void SessionOptionsSetCustomThreadCreationOptions(OrtSessionOptions& options,
                                                  void* creation_options) {
  options.threading.creation_options = creation_options;
}

void SessionOptionsSetLoadCancellationFlag(OrtSessionOptions& options, bool cancel) {
  std::atomic_ref(options.is_canceled) = cancel;
}

void SetSessionGraphOptimizationLevel(OrtSessionOptions& options, GraphOptimizationLevel level) {
  if ((level < ORT_DISABLE_ALL || level > ORT_ENABLE_LAYOUT) && level != ORT_ENABLE_ALL) {
    fail(ErrorCode::InvalidArgument, "The optimisation level must be 0, 1, 2, 3 or 99, not {}.",
         int{level});
  }
  options.engine.optimize = level != ORT_DISABLE_ALL;
}

void SetSessionExecutionMode(OrtSessionOptions& options, ExecutionMode mode) {
  if (mode != ORT_SEQUENTIAL && mode != ORT_PARALLEL) {
    fail(ErrorCode::InvalidArgument, "The execution mode must be 0 or 1, not {}.", int{mode});
  }
  options.execution_mode = mode;
}

void GetSessionExecutionMode(const OrtSessionOptions& options, ExecutionMode& out) {
  out = options.execution_mode;
}

void EnableMemPattern(OrtSessionOptions& options) { options.memory_pattern = true; }
void DisableMemPattern(OrtSessionOptions& options) { options.memory_pattern = false; }
void GetMemPatternEnabled(const OrtSessionOptions& options, int& out) {
  out = options.memory_pattern ? 1 : 0;
}

void SetOptimizedModelFilePath(OrtSessionOptions& options, PathView path) {
  options.optimized.path = path;
}

void EnableProfiling(OrtSessionOptions& options, PathView prefix) {
  options.profile_prefix = std::filesystem::path(prefix).string();
}
void DisableProfiling(OrtSessionOptions& options) { options.profile_prefix.reset(); }

void SetSessionLogId(OrtSessionOptions& options, std::string_view id) { options.log_id = id; }
void SetSessionLogSeverityLevel(OrtSessionOptions& options, int level) {
  options.log_severity = level;
}
void SetUserLoggingFunction(OrtSessionOptions& options, OrtLoggingFunction function,
                            void* context) {
  options.log_sink = function != nullptr ? std::optional(LogSink{function, context}) : std::nullopt;
}

void AddSessionConfigEntry(OrtSessionOptions& options, std::string_view key,
                           std::string_view value) {
  if (key.empty()) fail(ErrorCode::InvalidArgument, "The key of a config entry cannot be empty.");
  apply_entry(options, key, value);
  options.config[std::string(key)] = value;
}

void HasSessionConfigEntry(const OrtSessionOptions& options, std::string_view key, int& out) {
  out = options.config.contains(key) ? 1 : 0;
}

void GetSessionConfigEntry(const OrtSessionOptions& options, std::string_view key, char* buffer,
                           std::size_t& size) {
  const char* const value = find_entry(options.config, key);
  if (value == nullptr) fail(ErrorCode::InvalidArgument, "There is no config entry '{}'.", key);
  fill_buffer(value, buffer, size);
}

void GetSessionOptionsConfigEntries(const OrtSessionOptions& options, OrtKeyValuePairs*& out) {
  out = new OrtKeyValuePairs(options.config);
}

void AddFreeDimensionOverride(OrtSessionOptions& options, std::string_view denotation,
                              std::int64_t size) {
  options.amendments.sizes_by_denotation[std::string(denotation)] = checked_size(denotation, size);
}

void AddFreeDimensionOverrideByName(OrtSessionOptions& options, std::string_view name,
                                    std::int64_t size) {
  options.amendments.sizes_by_name[std::string(name)] = checked_size(name, size);
}

/// One set of options may serve several models, so the name need not be in this one.
void AddInitializer(OrtSessionOptions& options, std::string_view name, const OrtValue& value) {
  replace_initializer(options, name, value, false);
}

void AddExternalInitializers(OrtSessionOptions& options, const char* const* names,
                             const OrtValue* const* values, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    replace_initializer(options, entry_of("names", names, i), *entry_of("initializers", values, i),
                        true);
  }
}

void AddExternalInitializersFromFilesInMemory(OrtSessionOptions& options,
                                              const PathChar* const* names, char* const* buffers,
                                              const std::size_t* sizes, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const std::filesystem::path name = entry_of("file names", names, i);
    const std::span contents(entry_of("files", buffers, i), array_of("sizes", sizes, count)[i]);
    if (!options.amendments.files.emplace(name.lexically_normal(), std::as_bytes(contents))
             .second) {
      fail(ErrorCode::InvalidArgument, "A file called '{}' has already been added.", name.string());
    }
  }
}

}  // namespace redshank::ort
