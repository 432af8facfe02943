#include "runtime/workspace.h"

#include <algorithm>

#include "compute/copy.h"
#include "runtime/stopwatch.h"
#include "value/tensor.h"
#include "value/tuple.h"

namespace redshank::runtime {
namespace {

/// Whether writing to `tensor` may change `other`.
bool overlaps(const Tensor& tensor, const Value& other) {
  if (!other.is_tensor()) return static_cast<bool>(other);
  const std::span<const std::byte> x = footprint(tensor);
  const std::span<const std::byte> y = footprint(other.tensor());
  return std::less{}(x.data(), y.data() + y.size()) && std::less{}(y.data(), x.data() + x.size());
}

bool is_same_view(const Tensor& dense, const Tensor& other) {
  return other.data() == dense.data() && other.type() == dense.type() && other.is_dense() &&
         std::ranges::equal(other.shape(), dense.shape());
}

void check_supplied(const Tensor& supplied, const Value& result, const std::string& name) {
  if (!result.is_tensor() || result.tensor().type() == ElementType::String) {
    fail(ErrorCode::InvalidArgument,
         "Output '{}' is not a tensor of numbers, so no tensor can be supplied for it.", name);
  }
  const Tensor tensor = result.tensor();
  if (supplied.type() != tensor.type() || !std::ranges::equal(supplied.shape(), tensor.shape())) {
    fail(ErrorCode::InvalidArgument,
         "Output '{}' is {} {}, but the tensor supplied for it is {} {}.", name,
         to_string(tensor.type()), to_string(tensor.shape()), to_string(supplied.type()),
         to_string(supplied.shape()));
  }
}

}  // namespace

Value detach(const Value& value, bool shared, Crew& crew) {
  if (value.is_tensor()) {
    if (!shared && is_sole_owner(value)) return value;
    return compute::dense_copy(value.tensor(), crew);
  }
  if (!value) return {};

  auto& tuple = Handles::get<TupleObject>(value);
  shared |= tuple.is_shared();
  if (value.is_map() && !shared) return value;

  Ref<TupleObject> copy = TupleObject::make(tuple.fields().size(), tuple.tag());
  std::ranges::transform(tuple.fields(), copy->fields().begin(),
                         [&](const Value& field) { return detach(field, shared, crew); });
  return Handles::make<Value>(std::move(copy));
}

Workspace::Workspace(const Plan& plan, const ProgramOptions& options,
                     std::shared_ptr<BufferPool> pool)
    : plan_(plan),
      context_{Crew(options.threads, options.pool), std::move(pool)},
      executor_(plan, context_) {}

void Workspace::run(std::span<const Value> inputs, std::span<Value> outputs,
                    std::span<const std::string> output_names, const RunControl& control) {
  std::optional<Stopwatch> timing;
  context_.stopwatch = control.profile != nullptr ? &timing.emplace(*control.profile) : nullptr;
  context_.terminate = control.terminate;

  const auto finish = [](Executor* executor) { executor->finish(); };
  const std::unique_ptr<Executor, decltype(finish)> executor(&executor_, finish);
  accept_inputs(inputs);
  accept_outputs(inputs, outputs);
  executor->execute();
  deliver(outputs, output_names);
  context_.pool->age();
}

void Workspace::accept_inputs(std::span<const Value> inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    // The caller's strings may have no characters of their own, and must not be given any.
    const ValueId id = plan_.inputs[i];
    const bool must_copy = plan_.values[id].edge->type == ElementType::String;
    executor_.hold(id, must_copy ? detach(inputs[i], true, context_.crew) : inputs[i]);
  }
}

/// Holds those of the caller's outputs that steps can safely write straight into.
void Workspace::accept_outputs(std::span<const Value> inputs, std::span<const Value> outputs) {
  for (const Value& output : outputs) {
    if (!output) continue;
    const ValueId id = plan_.outputs[&output - outputs.data()];
    const PlannedValue& value = plan_.values[id];
    const Tensor tensor = output.tensor();
    const auto clashes = [&](const Value& other) {
      return &other != &output && overlaps(tensor, other);
    };
    const auto is_spoilt = [&](const Value& input) {
      const bool updated = plan_.inputs[&input - inputs.data()] == value.may_update;
      return clashes(input) && !(updated && is_same_view(tensor, input.tensor()));
    };
    if (value.exported && tensor.type() == value.edge->type &&
        tensor.type() != ElementType::String && tensor.is_dense() && is_aligned(tensor) &&
        std::ranges::none_of(inputs, is_spoilt) && std::ranges::none_of(outputs, clashes)) {
      executor_.held(id) = output;
    }
  }
}

void Workspace::deliver(std::span<Value> outputs, std::span<const std::string> output_names) {
  Crew& crew = context_.crew;

  // Whatever may share memory is copied first, as writing the caller's outputs may change an input.
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const PlannedValue& value = plan_.values[plan_.outputs[i]];
    Value& result = executor_.held(plan_.outputs[i]);
    if (value.is_constant) {
      result = detach(value.edge->constant, true, crew);
    } else if (!value.exported) {
      result = detach(result, true, crew);
    } else if (plan_.operations[value.producer].instance.data_dependent() != nullptr) {
      result = detach(result, false, crew);
    }
    if (outputs[i]) check_supplied(outputs[i].tensor(), result, output_names[i]);
  }

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Value& result = executor_.held(plan_.outputs[i]);
    if (!outputs[i]) {
      const bool repeated = plan_.values[plan_.outputs[i]].edge->output_uses > 1;
      outputs[i] = repeated ? detach(result, true, crew) : result;
    } else if (outputs[i].tensor().data() != result.tensor().data()) {
      compute::copy_elements(result.tensor(), outputs[i].tensor(), crew);
    }
  }
}

}  // namespace redshank::runtime
