#include "runtime/program.h"

#include <cstdint>
#include <list>
#include <mutex>

#include "base/cpu.h"
#include "base/leaf_mutex.h"
#include "base/system.h"
#include "compute/copy.h"
#include "runtime/high_water.h"
#include "runtime/plan.h"
#include "runtime/workspace.h"
#include "value/device_tensor.h"

namespace redshank::runtime {
namespace {

// To make a workspace again, or to trim the heap, costs about as much as a run does. So it waits
// for this many.
constexpr int kPatience = 64;

constexpr std::size_t kLeastWorthTrimming = std::size_t{8} << 20U;

struct Slot {
  Slot(const Plan& plan, const ProgramOptions& options, std::shared_ptr<BufferPool> outputs)
      : workspace(plan, options, std::move(outputs)) {}

  Workspace workspace;
  std::uint64_t idle_since = 0;
};

/// Slots are spliced from one of these to another, which cannot fail.
using Slots = std::list<Slot>;

std::unique_lock<Accelerator> lock_if_any(Accelerator* device) {
  return device != nullptr ? std::unique_lock(*device) : std::unique_lock<Accelerator>();
}

/// The inputs, with those that are on another device brought to the host. Empty if none is.
std::vector<Value> with_foreign_downloaded(std::span<const Value> inputs, const Accelerator* own) {
  std::vector<Value> values;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!is_on_device(inputs[i]) || device_of(inputs[i]) == own) continue;
    if (values.empty()) values.assign(inputs.begin(), inputs.end());
    Crew alone;
    values[i] = compute::dense_copy(inputs[i].tensor(), alone);
  }
  return values;
}

}  // namespace

struct Program::State {
  State(Graph graph, std::shared_ptr<compute::WeightStore> weights, ProgramOptions given)
      : store(std::move(weights)),
        plan(std::make_shared<Graph>(std::move(graph)), given.backend.get()),
        options(std::move(given)) {}

  /// The workspace that was used last, whose arena is likeliest to be in cache, or else a new one.
  Slots take_slot() {
    Slots taken;
    if (const std::scoped_lock lock(mutex); !idle.empty())
      taken.splice(taken.end(), idle, idle.begin());
    if (taken.empty()) taken.emplace_back(plan, options, outputs);
    return taken;
  }

  /// Takes back the workspace of a run, if it had one, and frees what recent runs have not needed.
  void end_run(Slots& used) noexcept {
    const std::size_t turnover = used.empty() ? 0 : used.front().workspace.age();
    outputs->age();

    Slots spent;
    bool outlier_has_passed = false;
    {
      const std::scoped_lock lock(mutex);
      ++runs;
      if (!used.empty()) used.front().idle_since = runs;
      idle.splice(idle.begin(), used);

      high_water.note(turnover);
      outlier_has_passed = high_water.has_receded();
      if (outlier_has_passed) {
        spent.swap(idle);  // with their schedules of its shapes
      } else if (!idle.empty() && runs - idle.back().idle_since > kPatience) {
        spent.splice(spent.end(), idle, std::prev(idle.end()));
      }
    }
    spent.clear();
    if (outlier_has_passed) system::trim_heap();
  }

  std::shared_ptr<compute::WeightStore> store;
  Plan plan;
  ProgramOptions options;
  std::shared_ptr<BufferPool> outputs = std::make_shared<BufferPool>();

  LeafMutex mutex;
  Slots idle;  // the latest first
  std::uint64_t runs = 0;
  HighWater high_water{kLeastWorthTrimming, kPatience};
};

Program::Program(Graph graph, std::shared_ptr<compute::WeightStore> store,
                 const ProgramOptions& options)
    : state_(std::make_unique<State>(std::move(graph), std::move(store), options)) {
  const StandardFloatMode mode;
  Crew crew(options.threads, options.pool);
  const auto lock = lock_if_any(device());
  state_->plan.prepare(*state_->store, options.liberties, crew);
}

Program::~Program() = default;

void Program::run(std::span<const Value> inputs, std::span<Value> outputs,
                  std::span<const std::string> output_names, const RunControl& control) const {
  const StandardFloatMode mode;
  const Budget::Scope budget(state_->options.budget.get());

  // A thread that held two devices could wait for ever for another that did.
  const std::vector<Value> downloaded = with_foreign_downloaded(inputs, device());
  if (!downloaded.empty()) inputs = downloaded;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (is_on_device(outputs[i]) && device_of(outputs[i]) != device() && device() != nullptr) {
      fail(ErrorCode::InvalidArgument, "Output '{}' is on another device than the session's.",
           output_names[i]);
    }
  }
  const auto lock = lock_if_any(device());

  Slots slot = state_->take_slot();
  const auto end_run = [this](Slots* used) { state_->end_run(*used); };
  const std::unique_ptr<Slots, decltype(end_run)> ending(&slot, end_run);
  slot.front().workspace.run(inputs, outputs, output_names, control);
}

Accelerator* Program::device() const {
  return state_->options.backend ? state_->options.backend->device.get() : nullptr;
}

void Program::age() const {
  Slots none;
  state_->end_run(none);
}

}  // namespace redshank::runtime
