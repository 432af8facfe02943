#include "runtime/workspace.h"

#include <algorithm>

#include "compute/copy.h"
#include "runtime/interrupt.h"
#include "runtime/stopwatch.h"
#include "value/device_tensor.h"
#include "value/tuple.h"

namespace redshank::runtime {
namespace {

/// The addresses that a value may take up. A container's may be anywhere.
Workspace::Extent extent_of(const Value& value, std::size_t position) {
  if (!value.is_tensor()) return {0, value ? UINTPTR_MAX : 0, position};
  const std::span<const std::byte> bytes = footprint(value.tensor());
  const auto first = reinterpret_cast<std::uintptr_t>(bytes.data());
  return {first, first + bytes.size(), position};
}

/// How many of the first are chained together by their overlaps.
std::size_t count_overlapping(std::span<const Workspace::Extent> sorted) {
  std::size_t count = 1;
  for (std::uintptr_t end = sorted[0].last; count < sorted.size() && sorted[count].first < end;)
    end = std::max(end, sorted[count++].last);
  return count;
}

/// Whether the two are the same elements, and dense.
bool is_same_view(const Tensor& a, const Tensor& b) {
  return a.data() == b.data() && a.type() == b.type() && a.is_dense() && b.is_dense() &&
         std::ranges::equal(a.shape(), b.shape());
}

/// Takes the memory of a value that is now the caller's off the session's budget. A map's keys
/// may still be the model's, so maps stay on it.
void discharge(const Value& value) {
  if (const TensorObject* const tensor = Handles::find<TensorObject>(value)) {
    tensor->storage->charge = {};
    tensor->storage->characters_charge = {};
  } else if (auto* const tuple = Handles::find<TupleObject>(value);
             tuple != nullptr && !value.is_map()) {
    std::ranges::for_each(tuple->fields(), discharge);
  }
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
  context_.interrupt = Interrupt::current();

  const auto finish = [](Executor* executor) {
    executor->finish();
    // Under a limit, what one run kept could be what another lacks.
    if (Budget::current() != nullptr) executor->free_arenas();
  };
  const std::unique_ptr<Executor, decltype(finish)> executor(&executor_, finish);
  accept_inputs(inputs);
  accept_outputs(inputs, outputs);
  executor->execute();
  deliver(outputs, output_names, control.device_outputs);
  if (plan_.backend != nullptr) plan_.backend->device->submit();
}

std::size_t Workspace::age() {
  executor_.age();
  return std::exchange(context_.turnover, 0);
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
  if (std::ranges::none_of(outputs, [](const Value& output) { return static_cast<bool>(output); }))
    return;

  extents_.clear();
  for (const Value& input : inputs) extents_.push_back(extent_of(input, extents_.size()));
  for (const Value& output : outputs) extents_.push_back(extent_of(output, extents_.size()));
  std::ranges::sort(extents_);

  // An output must overlap nothing, or else be the very input that its step may update.
  const auto accept = [&](std::size_t i, std::optional<std::size_t> input) {
    const PlannedValue& value = plan_.values[plan_.outputs[i]];
    if (!outputs[i] || !value.exported) return;
    const Tensor tensor = outputs[i].tensor();
    if (tensor.type() == value.edge->type && tensor.type() != ElementType::String &&
        tensor.is_dense() && is_aligned(tensor) && is_on_device(tensor) == value.on_device &&
        (!input || (plan_.inputs[*input] == value.may_update &&
                    is_same_view(tensor, inputs[*input].tensor())))) {
      executor_.held(plan_.outputs[i]) = outputs[i];
    }
  };

  for (std::span<const Extent> rest = extents_; !rest.empty();) {
    const std::size_t count = count_overlapping(rest);
    const auto [lower, upper] = std::minmax(rest[0].position, rest[count - 1].position);
    if (upper >= inputs.size() && count == 1) accept(upper - inputs.size(), std::nullopt);
    if (upper >= inputs.size() && count == 2 && lower < inputs.size())
      accept(upper - inputs.size(), lower);
    rest = rest.subspan(count);
  }
}

void Workspace::deliver(std::span<Value> outputs, std::span<const std::string> output_names,
                        std::span<const std::size_t> device_outputs) {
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
      const bool is_in_place =
          outputs[i] && result.is_tensor() && is_same_view(outputs[i].tensor(), result.tensor());
      if (!is_in_place) result = detach(result, false, crew);
    }
    if (outputs[i]) check_supplied(outputs[i].tensor(), result, output_names[i]);
  }

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Value& result = executor_.held(plan_.outputs[i]);
    if (!outputs[i]) {
      outputs[i] = hand_over(plan_.outputs[i], std::ranges::count(device_outputs, i) > 0);
      if (Budget::current() != nullptr) discharge(outputs[i]);
    } else if (outputs[i].tensor().data() != result.tensor().data()) {
      compute::copy_elements(result.tensor(), outputs[i].tensor(), crew);
    }
  }
}

/// A result as the caller's own, in the memory that the caller wants.
Value Workspace::hand_over(ValueId id, bool on_device) {
  const Value& result = executor_.held(id);
  const bool repeated = plan_.values[id].edge->output_uses > 1;
  if (on_device && plan_.backend != nullptr && result.is_tensor() &&
      result.tensor().type() != ElementType::String) {
    if (is_on_device(result) && !repeated) return result;
    return compute::dense_copy(result.tensor(), *plan_.backend->device);
  }
  return repeated || is_on_device(result) ? detach(result, true, context_.crew) : result;
}

}  // namespace redshank::runtime
