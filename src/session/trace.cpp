#include "session/trace.h"

#include <array>
#include <cmath>
#include <ctime>
#include <mutex>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/draft_file.h"
#include "base/error.h"
#include "base/process.h"
#include "base/utf8_path.h"
#include "session/provider_names.h"
#include "session/state.h"

namespace redshank::tooling {
namespace {

using Json = nlohmann::json;

/// ONNX Runtime's limit. It keeps a profile that is left on from taking all of memory.
constexpr std::size_t kMostEvents = 1'000'000;

std::uint64_t nanoseconds_since_epoch() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::filesystem::path name_file(std::string_view prefix, std::uint64_t nanoseconds) {
  const auto seconds = static_cast<std::time_t>(nanoseconds / 1'000'000'000);
  const std::tm local = system::local_time(seconds);
  std::array<char, 32> stamp{};
  std::strftime(stamp.data(), stamp.size(), "%Y-%m-%d_%H-%M-%S", &local);
  return utf8_path(text("{}_{}_{:06}.json", prefix, stamp.data(), nanoseconds / 1000 % 1'000'000));
}

/// One event, after the comma that parts it from the last.
std::string event(std::string_view category, std::string_view name, double start, double seconds,
                  Json arguments = Json::object()) {
  // Both ends are rounded, rather than the duration, so that events nest as they did.
  const auto microseconds = [](double time) { return std::llround(time * 1e6); };
  Json fields;
  fields["cat"] = category;
  fields["name"] = name;
  fields["ph"] = "X";
  fields["pid"] = system::process_id();
  fields["tid"] = system::thread_id();
  fields["ts"] = microseconds(start);
  fields["dur"] = microseconds(start + seconds) - microseconds(start);
  fields["args"] = std::move(arguments);
  return ",\n" + fields.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string event(const runtime::StepProfile& step, std::size_t position, double origin) {
  const std::string name = step.name.empty() ? text("{}_{}", step.op_type, position) : step.name;
  Json arguments;
  arguments["op_name"] = step.op_type;
  arguments["provider"] = names_of_kind(step.device).provider;
  arguments["algorithm"] = step.algorithm;
  arguments["input_shapes"] = step.input_shapes;
  arguments["output_shapes"] = step.output_shapes;
  return event("Node", name + "_kernel_time", origin + step.start_seconds, step.seconds,
               std::move(arguments));
}

void write_profile(const std::filesystem::path& path, std::string_view events) {
  if (!events.empty()) events.remove_prefix(1);  // the first comma
  try {
    DraftFile file(path);
    if (!file.claim()) throw std::system_error(std::make_error_code(std::errc::file_exists));
    for (const std::string_view part : {std::string_view("["), events, std::string_view("\n]\n")}) {
      file.append(std::as_bytes(std::span(part)));
    }
    file.publish();
  } catch (const std::system_error& error) {
    fail(ErrorCode::Fail, "Cannot write the profile {}: {}.", path.string(),
         error.code().message());
  }
}

}  // namespace

Trace::Trace(std::string_view prefix)
    : start_nanoseconds_(nanoseconds_since_epoch()),
      path_(name_file(prefix, start_nanoseconds_)),
      process_(system::process_id()) {}

void Trace::note_load() {
  append(event("Session", "session_initialization", 0, elapsed_seconds()), 1);
}

void Trace::run_into(const Session& session, std::span<const NamedValue> inputs,
                     std::span<NamedValue> outputs, const RunOptions& options) {
  if (!is_recording()) {
    session.run_into(inputs, outputs, options);
    return;
  }

  runtime::Profile profile;
  const double start = elapsed_seconds();
  SessionState::of(session).run_into(inputs, outputs,
                                     {.terminate = &options.terminate, .profile = &profile});
  const double seconds = elapsed_seconds() - start;

  std::string events;
  for (std::size_t i = 0; i < profile.steps.size(); ++i) {
    events += event(profile.steps[i], i, start + profile.bind_seconds);
  }
  events += event("Session", "model_run", start, seconds);
  append(events, profile.steps.size() + 1);
}

std::filesystem::path Trace::finish() {
  const std::scoped_lock finishing(finishing_);
  std::string events;
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(finished_, true)) return {};
    events.swap(events_);
  }

  try {
    std::filesystem::path path = path_;
    if (system::process_id() != process_)
      path.replace_extension(text("{}.json", system::process_id()));
    write_profile(path, events);
    return path;
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    events_.swap(events);
    finished_ = false;
    throw;
  }
}

double Trace::elapsed_seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

bool Trace::is_recording() {
  const std::scoped_lock lock(mutex_);
  return !finished_ && count_ < kMostEvents;
}

void Trace::append(std::string_view events, std::size_t count) {
  const std::scoped_lock lock(mutex_);
  if (finished_) return;
  events_ += events;
  count_ += count;
}

}  // namespace redshank::tooling
