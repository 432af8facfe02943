#include "session/tooling.h"

#include <algorithm>
#include <vector>

#include "base/cpu.h"
#include "base/crew.h"
#include "base/system.h"
#include "compute/peaks.h"
#include "formats/onnx_reader.h"
#include "gpu/tuner.h"
#include "ops/custom.h"
#include "ops/seeds.h"
#include "runtime/workspace.h"
#include "session/state.h"

namespace redshank::tooling {
namespace {

double total_seconds(const runtime::Profile& profile) {
  double seconds = 0;
  for (const runtime::StepProfile& step : profile.steps) seconds += step.seconds;
  return seconds;
}

}  // namespace

Session load(const std::filesystem::path& path, const SessionOptions& options,
             const formats::Amendments& amendments, const std::shared_ptr<ThreadPool>& pool) {
  return SessionState::open(path, options, amendments, pool);
}

Session load(std::span<const std::byte> bytes, const SessionOptions& options,
             const formats::Amendments& amendments, const std::shared_ptr<ThreadPool>& pool) {
  return SessionState::open(bytes, options, amendments, pool);
}

std::shared_ptr<ThreadPool> make_pool(int threads, const ThreadStarter& start) {
  return make_host_pool(checked_thread_count(threads) - 1, start);
}

void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  Crew alone;
  Crew* const crew = ops::custom_operator_crew();
  (crew != nullptr ? *crew : alone).for_ranges(count, 1, [&](Index first, Index last, int) {
    for (Index index = first; index < last; ++index) task(index);
  });
}

Value deep_copy(const Value& value) {
  Crew alone;
  return runtime::detach(value, /*shared=*/true, alone);
}

void set_seed(std::int64_t seed) { ops::set_default_seed(seed); }

std::string_view denotation(const Session& session, std::string_view name) {
  const formats::Denotations& denotations = SessionState::of(session).denotations;
  const auto found = denotations.find(name);
  return found != denotations.end() ? found->second : std::string_view();
}

bool may_take_long(const Session& session, std::span<const NamedValue> inputs) {
  constexpr std::size_t kMegabyte = std::size_t{1} << 20U;
  const SessionState& state = SessionState::of(session);

  // Other initializers may bring back a branch that was folded away, with a Loop in it.
  if (state.has_loop || (state.overrides && state.overrides->any_in(inputs))) return true;

  std::size_t bytes = 0;
  for (const NamedValue& input : inputs) bytes += runtime::rough_bytes(input.value);
  return bytes >= kMegabyte || state.constant_bytes >= 16 * kMegabyte;
}

runtime::Profile profile(const Session& session, std::span<const NamedValue> inputs, int runs) {
  if (runs < 1) fail(ErrorCode::InvalidArgument, "A profile needs at least one run, not {}.", runs);
  const SessionState& state = SessionState::of(session);
  const auto run = [&](runtime::Profile* record) {
    std::vector<Value> results(state.outputs.names().size());
    state.run(inputs, results, {.profile = record});
  };

  run(nullptr);
  std::vector<runtime::Profile> profiles(runs);
  for (runtime::Profile& record : profiles) run(&record);

  const auto median = profiles.begin() + runs / 2;
  std::ranges::nth_element(profiles, median, {}, total_seconds);
  return std::move(*median);
}

std::filesystem::path tune(const Session& session, std::span<const NamedValue> inputs,
                           const std::function<void(const gpu::TuningResult&)>& listener) {
  const SessionState& state = SessionState::of(session);
  auto* const context = dynamic_cast<gpu::Context*>(state.program.device());
  if (context == nullptr)
    fail(ErrorCode::InvalidArgument, "Only a session on a GPU has anything to tune.");

  gpu::Tuner tuner(*context, listener);
  std::vector<Value> results(state.outputs.names().size());
  state.run(inputs, results, {});
  return tuner.save();
}

std::map<std::string_view, int> rewrites(const Session& session) {
  return SessionState::of(session).rewrites;
}

std::pair<std::string, Tensor> read_tensor(const std::filesystem::path& path) {
  return formats::read_onnx_tensor(path);
}

std::string type_name(const ValueInfo& info) {
  return to_string(ValueType{info.type, info.containers});
}

std::string_view instruction_set() { return active_kernels().name; }

int default_thread_count() { return system::available_cores(); }

std::pair<double, double> measure_peaks(int threads) {
  Crew crew(checked_thread_count(threads));
  const compute::Peaks peaks = compute::measure_peaks(crew);
  return {peaks.gflops, peaks.gigabytes_per_second};
}

}  // namespace redshank::tooling
