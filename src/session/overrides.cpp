#include "session/overrides.h"

#include <algorithm>
#include <mutex>

#include "base/cpu.h"
#include "base/crew.h"
#include "graph/copy.h"
#include "passes/compile.h"

namespace redshank {

Overrides::Overrides(formats::OverridableGraph model, bool optimize,
                     runtime::ProgramOptions options)
    : inputs_("input", std::move(model.inputs)),
      initializers_(std::move(model.initializers)),
      constant_bytes_(model.constant_bytes),
      optimize_(optimize),
      options_(std::move(options)),
      graph_(std::make_unique<Graph>(std::move(model.graph))) {}

bool Overrides::any_in(std::span<const NamedValue> given) const {
  const std::size_t first = inputs().size() - initializers_.size();
  return std::ranges::any_of(
      given, [&](const NamedValue& input) { return inputs_.find(input.name) >= first; });
}

std::vector<Value> Overrides::arrange(std::span<const NamedValue> given) const {
  return arrange_inputs(inputs_, given, initializers_);
}

const runtime::Program& Overrides::program() {
  if (const runtime::Program* const ready = compiled()) return *ready;
  const std::scoped_lock compiling(compiling_);
  if (program_) return *program_;

  const StandardFloatMode float_mode;
  const Budget::Scope within(options_.budget.get());
  Crew crew(options_.threads, options_.pool);
  Graph graph = copy_of(*graph_);
  passes::compile(graph, optimize_, crew,
                  options_.backend ? passes::Target::Gpu : passes::Target::Cpu);
  auto program = std::make_unique<runtime::Program>(
      std::move(graph), std::make_shared<compute::WeightStore>(constant_bytes_), options_);

  std::unique_ptr<const Graph> spent;  // destroyed outside the lock
  const std::scoped_lock lock(mutex_);
  program_ = std::move(program);
  spent = std::move(graph_);
  return *program_;
}

const runtime::Program* Overrides::compiled() const {
  const std::scoped_lock lock(mutex_);
  return program_.get();
}

}  // namespace redshank
