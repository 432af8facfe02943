#include "runtime/program.h"

#include <mutex>
#include <vector>

#include "base/cpu.h"
#include "base/leaf_mutex.h"
#include "runtime/plan.h"
#include "runtime/workspace.h"

namespace redshank::runtime {

struct Program::State {
  State(Graph graph, std::shared_ptr<compute::WeightStore> weights, ProgramOptions given)
      : store(std::move(weights)),
        plan(std::make_shared<Graph>(std::move(graph))),
        options(std::move(given)) {}

  /// The workspace that was used last, whose arena is likeliest to be in cache, or else a new one.
  std::unique_ptr<Workspace> take_workspace() {
    std::unique_lock lock(mutex);
    if (idle.empty()) {
      idle.reserve(++workspaces);  // so that giving one back cannot fail
      lock.unlock();
      return std::make_unique<Workspace>(plan, options, outputs);
    }
    std::unique_ptr<Workspace> workspace = std::move(idle.back());
    idle.pop_back();
    return workspace;
  }

  void give_back(Workspace* workspace) {
    const std::scoped_lock lock(mutex);
    idle.emplace_back(workspace);
  }

  std::shared_ptr<compute::WeightStore> store;
  Plan plan;
  ProgramOptions options;
  std::shared_ptr<BufferPool> outputs = std::make_shared<BufferPool>();

  LeafMutex mutex;
  std::vector<std::unique_ptr<Workspace>> idle;
  std::size_t workspaces = 0;
};

Program::Program(Graph graph, std::shared_ptr<compute::WeightStore> store,
                 const ProgramOptions& options)
    : state_(std::make_unique<State>(std::move(graph), std::move(store), options)) {
  const StandardFloatMode mode;
  Crew crew(options.threads, options.pool);
  state_->plan.prepare(*state_->store, options.winograd, crew);
}

Program::~Program() = default;

void Program::run(std::span<const Value> inputs, std::span<Value> outputs,
                  std::span<const std::string> output_names, const RunControl& control) const {
  const StandardFloatMode mode;
  const Budget::Scope budget(state_->options.budget.get());
  const auto give_back = [this](Workspace* workspace) { state_->give_back(workspace); };
  const std::unique_ptr<Workspace, decltype(give_back)> workspace(
      state_->take_workspace().release(), give_back);
  workspace->run(inputs, outputs, output_names, control);
}

}  // namespace redshank::runtime
