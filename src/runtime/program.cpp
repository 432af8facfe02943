#include "runtime/program.h"

#include <cstdint>
#include <list>
#include <mutex>

#include "base/cpu.h"
#include "base/leaf_mutex.h"
#include "base/system.h"
#include "runtime/high_water.h"
#include "runtime/plan.h"
#include "runtime/workspace.h"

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

}  // namespace

struct Program::State {
  State(Graph graph, std::shared_ptr<compute::WeightStore> weights, ProgramOptions given)
      : store(std::move(weights)),
        plan(std::make_shared<Graph>(std::move(graph))),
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
  state_->plan.prepare(*state_->store, options.liberties, crew);
}

Program::~Program() = default;

void Program::run(std::span<const Value> inputs, std::span<Value> outputs,
                  std::span<const std::string> output_names, const RunControl& control) const {
  const StandardFloatMode mode;
  const Budget::Scope budget(state_->options.budget.get());
  Slots slot = state_->take_slot();
  const auto end_run = [this](Slots* used) { state_->end_run(*used); };
  const std::unique_ptr<Slots, decltype(end_run)> ending(&slot, end_run);
  slot.front().workspace.run(inputs, outputs, output_names, control);
}

void Program::age() const {
  Slots none;
  state_->end_run(none);
}

}  // namespace redshank::runtime
