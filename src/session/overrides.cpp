#include "session/overrides.h"

#include <algorithm>

#include "base/cpu.h"
#include "base/crew.h"
#include "passes/compile.h"

namespace redshank {

Overrides::Overrides(formats::OverridableGraph model, bool optimize,
                     runtime::ProgramOptions options)
    : inputs_("input", std::move(model.inputs)),
      initializers_(std::move(model.initializers)),
      constant_bytes_(model.constant_bytes),
      optimize_(optimize),
      options_(std::move(options)),
      graph_(std::move(model.graph)) {}

bool Overrides::any_in(std::span<const NamedValue> given) const {
  const std::size_t first = inputs().size() - initializers_.size();
  return std::ranges::any_of(
      given, [&](const NamedValue& input) { return inputs_.find(input.name) >= first; });
}

std::vector<Value> Overrides::arrange(std::span<const NamedValue> given) const {
  return arrange_inputs(inputs_, given, initializers_);
}

const runtime::Program& Overrides::program() {
  std::call_once(compiled_, [&] {
    try {
      const StandardFloatMode float_mode;
      const Budget::Scope within(options_.budget.get());
      Crew crew(options_.threads, options_.pool);
      passes::compile(graph_, optimize_, crew);
      program_.emplace(std::move(graph_), std::make_shared<compute::WeightStore>(constant_bytes_),
                       options_);
    } catch (...) {
      failure_ = std::current_exception();
    }
  });
  if (!program_) std::rethrow_exception(failure_);
  return *program_;
}

}  // namespace redshank
