// An operator that is called without a model.
//
// A graph of one node is compiled for each form of arguments, at the first call that has it. Types
// and ranks are all that compiling needs, so a change of sizes costs only a bind.

#include <algorithm>
#include <list>
#include <mutex>

#include "base/abandonable_mutex.h"
#include "base/leaf_mutex.h"
#include "redshank/compute.h"
#include "session/graph_draft.h"
#include "session/operator_spec.h"
#include "session/state.h"

namespace redshank {
namespace {

/// What compiling knows of an argument. One that is left out has no element type.
struct Form {
  ValueType type{};
  std::optional<std::size_t> rank{};  // of a tensor, dense or sparse

  friend bool operator==(const Form&, const Form&) = default;
};

Form form_of(const Value& value, std::size_t argument) {
  using enum Container::Kind;
  if (value.is_tensor()) {
    const Tensor tensor = value.tensor();
    return {{tensor.type()}, tensor.shape().size()};
  }
  if (value.is_sparse_tensor()) {
    const SparseTensor sparse = value.sparse_tensor();
    return {{sparse.values().type(), {{Sparse}}}, sparse.shape().size()};
  }
  if (value.is_map()) return {{value.map().values().type(), {{Map, value.map().keys().type()}}}};

  if (value.is_sequence()) {
    const std::span<const Value> items = value.sequence().items();
    if (!items.empty()) return {form_of(items.front(), argument).type.within({Sequence})};
    fail(ErrorCode::InvalidArgument,
         "Argument {} is an empty sequence, whose type cannot be told. Declare it as the input of "
         "a GraphBuilder.",
         argument);
  }
  if (!value) return {};
  fail(ErrorCode::InvalidArgument, "Argument {} is a {}, which no operator takes.", argument,
       value.is_tuple() ? "tuple" : "function");
}

std::string input_name(std::size_t position) { return text("input {}", position); }

ValueInfo declare(const Form& form, std::size_t position) {
  ValueInfo input{input_name(position), form.type.element, std::nullopt, form.type.containers};
  if (form.rank) input.shape.emplace(*form.rank);
  return input;
}

class ConfiguredOperator {
 public:
  ConfiguredOperator(const OperatorSpec& spec, const std::map<std::size_t, Tensor>& constants,
                     const SessionOptions& options)
      : node_(make_node(spec)), options_(options) {
    checked_thread_count(options.threads);
    for (const auto& [position, value] : constants) {
      check_input_position(node_, position);
      constants_[position] = copy_constant(value);
    }
  }

  Value call(std::span<const Value> arguments) {
    while (!arguments.empty() && !arguments.back())
      arguments = arguments.first(arguments.size() - 1);
    const SessionState& state = SessionState::of(session_for(arguments));

    std::vector<NamedValue> inputs;
    inputs.reserve(arguments.size());
    for (const Value& argument : arguments) {
      if (argument) inputs.push_back({state.inputs.names()[inputs.size()], argument});
    }
    std::vector<Value> results(node_.outputs.size());
    state.run(inputs, results, {});
    return results.size() == 1 ? std::move(results.front()) : Tuple::of(results);
  }

 private:
  struct Compiled {
    std::vector<Form> forms;
    Session session;
  };

  const Session& session_for(std::span<const Value> arguments) {
    std::vector<Form> forms;
    forms.reserve(arguments.size());
    for (const Value& argument : arguments) forms.push_back(form_of(argument, forms.size()));
    if (const Session* const ready = find(forms)) return *ready;

    // The host's `configure` runs under no lock: it may wait for one that another caller holds.
    std::unique_lock compiling(compiling_, std::defer_lock);
    if (!node_.custom) compiling.lock();
    if (const Session* const ready = find(forms)) return *ready;

    std::list<Compiled> added;
    added.push_back({forms, compile(forms)});
    const std::scoped_lock lock(mutex_);
    compiled_.splice(compiled_.end(), added);
    return compiled_.back().session;
  }

  const Session* find(const std::vector<Form>& forms) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(compiled_, forms, &Compiled::forms);
    return found != compiled_.end() ? &found->session : nullptr;
  }

  [[nodiscard]] Session compile(std::span<const Form> forms) const {
    GraphDraft draft;
    std::vector<GraphValue> inputs;
    for (const auto& [position, value] : constants_) {
      inputs.resize(position + 1);
      inputs[position] = draft.add_constant(value, input_name(position));
    }

    // The arguments take the positions that the constants leave free.
    std::size_t position = 0;
    for (const Form& form : forms) {
      while (constants_.contains(position)) ++position;
      inputs.resize(std::max(inputs.size(), position + 1));
      if (form != Form{}) inputs[position] = draft.add_input(declare(form, position));
      ++position;
    }

    const std::vector<GraphValue> outputs = draft.add_node(node_, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      draft.add_output(text("output {}", i), outputs[i]);
    return draft.build(options_);
  }

  Node node_;
  SessionOptions options_;
  std::map<std::size_t, Tensor> constants_;

  std::list<Compiled> compiled_;  // which only grows, so its sessions may be used outside the lock
  AbandonableMutex compiling_;
  LeafMutex mutex_;
};

}  // namespace

Function configure_operator(const OperatorSpec& spec,
                            const std::map<std::size_t, Tensor>& constants,
                            const SessionOptions& options) {
  const auto configured = std::make_shared<ConfiguredOperator>(spec, constants, options);
  return Function::of(
      [configured](std::span<const Value> arguments) { return configured->call(arguments); });
}

}  // namespace redshank
