#include "redshank/session.h"

#include <algorithm>

#include "base/cpu.h"
#include "base/crew.h"
#include "base/system.h"
#include "formats/read.h"
#include "passes/compile.h"
#include "session/own_options.h"
#include "session/providers.h"
#include "session/state.h"
#include "session/weight_cache.h"

namespace redshank {
namespace {

/// Completes an output's declaration with what has been proved about it.
void refine(ValueInfo& output, const Edge& fact) {
  // An optional is passed as what it holds, so the declaration may say whether this is one.
  const ValueType declared{output.type, output.containers};
  if (declared.present() != fact.value_type().present()) {
    output.type = fact.type;
    output.containers = fact.containers;
  }
  if (!fact.shape || !fact.containers.empty()) return;

  if (!output.shape) output.shape.emplace(fact.shape->size());
  if (output.shape->size() != fact.shape->size()) return;

  for (std::size_t axis = 0; axis < fact.shape->size(); ++axis) {
    const Dim dim = (*fact.shape)[axis];
    if (dim.is_number()) (*output.shape)[axis] = {.size = dim.number()};
  }
}

bool loops(const Graph& graph) {
  bool found = false;
  for_each_nested_node(graph, [&](const Node& node) { found |= node.is("Loop"); });
  return found;
}

// A model's origin is a path, the bytes of a file or a ModelMaker.

formats::Model model_from(const auto& origin, const formats::Amendments& amendments) {
  return formats::read_model(formats::Source(origin, amendments));
}

formats::Model model_from(const ModelMaker& make, const formats::Amendments&) { return make(); }

std::optional<WeightCache> cache_for(const auto& origin, auto&... rest) {
  return WeightCache::find(origin, rest...);
}

std::optional<WeightCache> cache_for(const ModelMaker&, auto&...) { return std::nullopt; }

template <typename Origin>
std::unique_ptr<const SessionState> load(const Origin& origin, const SessionOptions& options,
                                         const formats::Amendments& given,
                                         const std::shared_ptr<ThreadPool>& pool) {
  check_environment();
  const StandardFloatMode float_mode;
  const int threads = checked_thread_count(options.threads);
  Crew crew(threads, pool);
  const auto budget =
      options.memory_limit > 0 ? std::make_shared<Budget>(options.memory_limit) : nullptr;
  const Budget::Scope within(budget.get());

  const formats::Amendments amendments = with_options(given, options);
  formats::Model model = model_from(origin, amendments);
  std::vector<std::string> warnings;
  const std::shared_ptr<runtime::Backend> backend = choose_backend(options, warnings);
  passes::Rewrites rewrites = passes::compile(model.graph, options.optimize, crew,
                                              backend ? passes::Target::Gpu : passes::Target::Cpu);
  for (std::size_t i = 0; i < model.outputs.size(); ++i) {
    refine(model.outputs[i], *model.graph.outputs()[i]);
  }

  const auto store = std::make_shared<compute::WeightStore>(backend ? 0 : model.constant_bytes);
  // The cache knows a model by its files, which do not tell what an amended one holds. Nor
  // does it know which of the weights a device has.
  const std::optional<WeightCache> cache =
      !amendments.empty() || backend ? std::nullopt : cache_for(origin, model, options, crew);
  if (cache) cache->load(*store, crew);

  auto state = std::make_unique<SessionState>(
      std::move(model), store, options.optimize,
      runtime::ProgramOptions{.threads = threads,
                              .liberties = {options.winograd, options.precision == Precision::Fast},
                              .pool = pool,
                              .budget = budget,
                              .backend = backend});
  state->warnings = std::move(warnings);
  state->rewrites = std::move(rewrites);
  if (cache) cache->save(*store, crew);
  return state;
}

}  // namespace

std::string_view version() noexcept { return REDSHANK_VERSION; }

int checked_thread_count(int requested) {
  constexpr int kMost = 1024;
  if (requested < 0 || requested > kMost) {
    fail(ErrorCode::InvalidArgument, "The number of threads must be from 0 to {}, not {}.", kMost,
         requested);
  }
  if (requested == 0) return system::available_cores();

  // A few threads on a core cost little. Many more spend its time in waiting for each other.
  constexpr int kMostOnCore = 4;
  if (requested <= 2 * kMostOnCore) return requested;
  return std::clamp(kMostOnCore * system::available_cores(), 2 * kMostOnCore, requested);
}

formats::Amendments with_options(formats::Amendments amendments, const SessionOptions& options) {
  amendments.companion = options.companion;
  for (const std::string& name : options.outputs) {
    if (std::ranges::count(amendments.outputs, name) == 0) amendments.outputs.push_back(name);
  }
  return amendments;
}

SessionState::SessionState(formats::Model model, std::shared_ptr<compute::WeightStore> store,
                           bool optimize, const runtime::ProgramOptions& options)
    : inputs("input", std::move(model.inputs)),
      outputs("output", std::move(model.outputs)),
      metadata(std::move(model.metadata)),
      denotations(std::move(model.denotations)),
      constant_bytes(model.constant_bytes),
      has_loop(loops(model.graph)),
      program(std::move(model.graph), std::move(store), options) {
  if (model.overridable) {
    overrides = std::make_unique<Overrides>(std::move(*model.overridable), optimize, options);
  }
}

void SessionState::run(std::span<const NamedValue> given, std::span<Value> results,
                       const runtime::RunControl& control) const {
  if (overrides && overrides->any_in(given)) {
    const std::vector<Value> arguments = overrides->arrange(given);
    program.age();
    overrides->program().run(arguments, results, outputs.names(), control);
  } else {
    if (const runtime::Program* other = overrides ? overrides->compiled() : nullptr) other->age();
    program.run(arrange_inputs(inputs, given), results, outputs.names(), control);
  }
}

void SessionState::run_into(std::span<const NamedValue> given, std::span<NamedValue> wanted,
                            runtime::RunControl control) const {
  std::vector<Value> results = arrange_outputs(outputs, wanted);
  SmallVector<std::size_t> on_device;
  for (const NamedValue& output : wanted) {
    if (output.on_device) on_device.push_back(outputs.find(output.name));
  }
  control.device_outputs = on_device;
  run(given, results, control);

  for (NamedValue& output : wanted) {
    if (!output.value) output.value = results[outputs.find(output.name)];
  }
}

std::optional<Device> SessionState::device() const {
  Accelerator* const own = program.device();
  return own != nullptr ? std::optional(Device(own->shared_from_this())) : std::nullopt;
}

Session SessionState::open(const std::filesystem::path& path, const SessionOptions& options,
                           const formats::Amendments& amendments,
                           const std::shared_ptr<ThreadPool>& pool) {
  return loading_from(path, [&] { return Session(load(path, options, amendments, pool)); });
}

Session SessionState::open(std::span<const std::byte> bytes, const SessionOptions& options,
                           const formats::Amendments& amendments,
                           const std::shared_ptr<ThreadPool>& pool) {
  return Session(load(bytes, options, amendments, pool));
}

Session SessionState::open(const SessionOptions& options, const ModelMaker& make) {
  return Session(load(make, options, {}, {}));
}

Session::Session(const std::filesystem::path& path, const SessionOptions& options)
    : Session(SessionState::open(path, options, {}, {})) {}

Session::Session(std::span<const std::byte> bytes, const SessionOptions& options)
    : Session(SessionState::open(bytes, options, {}, {})) {}

Session::Session(std::unique_ptr<const SessionState> state) noexcept : state_(std::move(state)) {}

Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

std::span<const ValueInfo> Session::inputs() const noexcept { return state_->inputs.infos(); }
std::span<const ValueInfo> Session::outputs() const noexcept { return state_->outputs.infos(); }
const ModelMetadata& Session::metadata() const noexcept { return state_->metadata; }
std::optional<Device> Session::device() const { return state_->device(); }
std::span<const std::string> Session::warnings() const noexcept { return state_->warnings; }

std::span<const ValueInfo> Session::overridable_initializers() const noexcept {
  return state_->overrides ? state_->overrides->initializers() : std::span<const ValueInfo>();
}

std::vector<Value> Session::run(const std::vector<NamedValue>& inputs,
                                const std::vector<std::string_view>& output_names,
                                const RunOptions& options) const {
  std::vector<NamedValue> outputs;
  outputs.reserve(state_->outputs.names().size());
  for (const std::string_view name : output_names) outputs.push_back({name});
  if (outputs.empty()) {
    for (const std::string& name : state_->outputs.names()) outputs.push_back({name});
  }

  run_into(inputs, outputs, options);

  std::vector<Value> values;
  values.reserve(outputs.size());
  for (NamedValue& output : outputs) values.push_back(std::move(output.value));
  return values;
}

void Session::run_into(std::span<const NamedValue> inputs, std::span<NamedValue> outputs,
                       const RunOptions& options) const {
  state_->run_into(inputs, outputs, {.terminate = &options.terminate});
}

}  // namespace redshank
