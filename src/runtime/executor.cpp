#include "runtime/executor.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/poison.h"
#include "compute/copy.h"
#include "runtime/interrupt.h"
#include "runtime/stopwatch.h"
#include "value/device_tensor.h"
#include "value/tuple.h"

namespace redshank::runtime {
namespace {

constexpr std::size_t kSchedulesKept = 16;

/// The tensor behind a value that the plan proves to be one. This leaves its count alone.
const TensorObject& peek(const Value& value) { return Handles::get<TensorObject>(value); }

void append_elements(const Tensor& tensor, std::vector<Index>& key) {
  if (kFloats.contains(tensor.type())) {
    for (const double element : read_numbers(tensor)) key.push_back(std::bit_cast<Index>(element));
  } else if (kNarrowFloats.contains(tensor.type())) {
    const Tensor bits =
        Tensor::borrow(ElementType::UInt16, tensor.shape(), tensor.data(), tensor.strides());
    for (const Index element : read_integers(bits)) key.push_back(element);
  } else {
    for (const Index element : read_integers(tensor)) key.push_back(element);
  }
}

void own_all_characters(const Value& value) {
  if (value.is_tensor()) own_characters(value.tensor());
  if (!value.is_sequence()) return;
  for (const Sequence sequence = value.sequence(); const Value& item : sequence.items())
    own_all_characters(item);
}

/// Runs the shape rule of an operator that depends on data, for the sake of its checks.
void check_shapes(const Plan& plan, const Operation& operation, std::span<const Value> values) {
  std::vector<Fact> facts(values.size() + operation.outputs.size());
  SmallVector<const Fact*, 8> inputs;
  SmallVector<Fact*> outputs;

  for (std::size_t i = 0; i < values.size(); ++i) {
    const ValueId id = operation.inputs[i];
    const Edge* const edge = id != kNone ? plan.values[id].edge : nullptr;
    if (edge != nullptr && edge->containers.empty() && values[i]) {
      facts[i] = Fact::of(values[i].tensor());
      inputs.push_back(&facts[i]);
    } else {
      inputs.push_back(edge);
    }
  }
  for (std::size_t i = values.size(); i < facts.size(); ++i) outputs.push_back(&facts[i]);
  operation.instance.infer(inputs, outputs);
}

/// Leaves a task only its own blocks of the arena.
void fence(const void* arena, const Schedule& schedule, const Task& task) {
  if constexpr (kRedZone > 0) {
    poison(arena, schedule.arena_bytes[Address::kArena]);
    for (const auto& [offset, bytes] :
         std::span(schedule.bounds).subspan(task.first_address, task.inputs + task.outputs + 1))
      unpoison(static_cast<const std::byte*>(arena) + offset, bytes);
  }
}

}  // namespace

std::size_t rough_bytes(const Value& value) {
  constexpr std::size_t kObject = 256;
  if (auto* const tuple = Handles::find<TupleObject>(value))
    return kObject * tuple->fields().size();
  const TensorObject* const tensor = Handles::find<TensorObject>(value);
  if (tensor == nullptr) return 0;

  std::size_t bytes = size_of(tensor->type);
  for (const Index size : tensor->shape()) bytes *= size;
  return kObject + bytes;
}

Executor::Executor(const Plan& plan, RunContext& context)
    : plan_(plan),
      context_(context),
      binder_(plan, context.crew.size()),
      schedules_(plan.segments.size()),
      bodies_(plan.segments.size()),
      held_(plan.values.size()) {
  for (std::size_t index = 0; index < plan.segments.size(); ++index) {
    for (const std::unique_ptr<Plan>& body : plan.operations[plan.segments[index].first].bodies)
      bodies_[index].push_back(std::make_unique<Executor>(*body, context));
  }
}

void Executor::execute() {
  try {
    poll();
    for (std::size_t index = 0; index < plan_.segments.size(); ++index) {
      const Segment& segment = plan_.segments[index];
      segment.data_dependent ? run_data_dependent(index) : run_planned(index);
      for (const ValueId id : segment.finished) held_[id] = {};
    }
  } catch (...) {
    std::ranges::fill(held_, Value{});
    throw;
  }
}

void Executor::finish() {
  for (const ValueId id : plan_.inputs) held_[id] = {};
  for (const ValueId id : plan_.outputs) held_[id] = {};
}

void Executor::age() {
  arena_.age();
  device_arena_.age();
  float16_arena_.age();
  for (const std::vector<std::unique_ptr<Executor>>& bodies : bodies_) {
    for (const std::unique_ptr<Executor>& body : bodies) body->age();
  }
}

void Executor::free_arenas() {
  arena_.free();
  for (const auto& bodies : bodies_) {
    for (const std::unique_ptr<Executor>& body : bodies) body->free_arenas();
  }
}

void Executor::run(std::span<const Value> inputs, std::span<Value> outputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) hold(plan_.inputs[i], inputs[i]);
  if (outputs.data() == owners_outputs_) accept_outputs(outputs);
  try {
    execute();
  } catch (const Error& error) {
    fail(error.code(), "failed in its body. {}", error.what());
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = value_of(plan_.outputs[i]);
  finish();
}

void Executor::accept_outputs(std::span<const Value> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] && plan_.values[plan_.outputs[i]].exported) held_[plan_.outputs[i]] = outputs[i];
  }
}

void Executor::poll() const {
  if (context_.terminate != nullptr && context_.terminate->load(std::memory_order_relaxed)) {
    fail(ErrorCode::Fail, "Exiting due to terminate flag being set to true.");
  }
  if (context_.interrupt != nullptr) context_.interrupt->poll();
}

Value Executor::value_of(ValueId id) const {
  if (plan_.values[id].is_constant) return plan_.values[id].edge->constant;
  return is_on_device(held_[id]) ? compute::dense_copy(held_[id].tensor(), context_.crew)
                                 : held_[id];
}

Schedule& Executor::schedule_for(std::size_t index) {
  const Segment& segment = plan_.segments[index];
  key_.assign(1, 0);  // never empty, as the key of a failed bind is
  for (const auto& [id, by_rule] : segment.imports) {
    if (by_rule) held_[id] = value_of(id);
    const TensorObject& tensor = peek(held_[id]);
    key_.push_back(2 * std::ssize(tensor.shape()) + (is_on_device(tensor.data) ? 1 : 0));
    key_.insert(key_.end(), tensor.shape().begin(), tensor.shape().end());
    key_.insert(key_.end(), tensor.strides().begin(), tensor.strides().end());
    if (by_rule) append_elements(held_[id].tensor(), key_);
  }

  std::vector<Schedule>& recent = schedules_[index];
  auto found = std::ranges::find(recent, key_, &Schedule::key);
  if (found == recent.end() && !recent.empty() && binder_.amend(segment, held_, recent.front())) {
    found = recent.begin();
    found->key.swap(key_);
  } else if (found == recent.end()) {
    if (recent.size() < kSchedulesKept) recent.emplace_back();
    found = recent.end() - 1;
    found->key.clear();
    binder_.bind(segment, held_, *found);
    found->key = key_;
  }
  std::rotate(recent.begin(), found, found + 1);
  return recent.front();
}

void Executor::run_planned(std::size_t index) {
  const Segment& segment = plan_.segments[index];
  Schedule& schedule = schedule_for(index);
  Stopwatch* const stopwatch = context_.stopwatch;

  std::vector<StepProfile> descriptions;
  if (stopwatch != nullptr) {
    // The first of these finds the caches as a new shape would.
    stopwatch->time_bind(std::reduce(schedule.arena_bytes.begin(), schedule.arena_bytes.end()),
                         [&] { binder_.bind(segment, held_, schedule); });
    binder_.bind(segment, held_, schedule, &descriptions);
  }

  find_bases(segment, schedule);
  for (std::size_t i = 0; i < schedule.tasks.size(); ++i) {
    const Task& task = schedule.tasks[i];
    const auto run = [&] { run_task(schedule, task); };
    poll();
    fence(bases_[Address::kArena], schedule, task);
    if (stopwatch == nullptr) {
      run();
    } else if (task.on_device) {
      stopwatch->time_step(std::move(descriptions[i]), *plan_.backend->device, run);
    } else {
      stopwatch->time_step(std::move(descriptions[i]), run);
    }
  }

  // Strings are views of the imports, which may be about to go.
  for (const ValueId id : segment.exports) {
    if (peek(held_[id]).type == ElementType::String) own_characters(held_[id].tensor());
  }
}

/// Finds the memory of the arenas and of the exports.
void Executor::find_bases(const Segment& segment, const Schedule& schedule) {
  const auto& bytes = schedule.arena_bytes;
  Accelerator* const device = plan_.backend != nullptr ? plan_.backend->device.get() : nullptr;
  context_.turnover += bytes[Address::kArena];
  bases_.assign(Address::kFirstImport, nullptr);
  bases_[Address::kArena] = arena_.reserve(bytes[Address::kArena]);
  if (device != nullptr) {
    bases_[Address::kDeviceArena] =
        device_arena_.reserve(*device, bytes[Address::kDeviceArena], FloatStorage::Float32);
    bases_[Address::kFloat16Arena] =
        float16_arena_.reserve(*device, bytes[Address::kFloat16Arena], FloatStorage::Float16);
  }

  for (const Segment::Import& import : segment.imports)
    bases_.push_back(peek(held_[import.value]).data);
  for (std::size_t i = 0; i < segment.exports.size(); ++i) {
    const PlannedValue& planned = plan_.values[segment.exports[i]];
    Value& value = held_[segment.exports[i]];
    const Layout& layout = schedule.exports[i];
    if (!value || !std::ranges::equal(peek(value).shape(), layout.shape) ||
        is_on_device(value) != planned.on_device) {
      value = planned.on_device ? allocate_on(*device, planned.edge->type, layout)
                                : allocate_tensor(planned.edge->type, layout, context_.pool);
    }
    bases_.push_back(peek(value).data);
  }
}

void Executor::run_task(const Schedule& schedule, const Task& task) {
  pointers_.clear();
  for (const Address& address :
       std::span(schedule.addresses).subspan(task.first_address, task.inputs + task.outputs + 1)) {
    const auto base = reinterpret_cast<std::intptr_t>(bases_[address.base]);
    pointers_.push_back(reinterpret_cast<void*>(base + address.offset));  // NOLINT(*-int-to-ptr)
  }

  const std::span<void* const> pointers = pointers_;
  ops::on_behalf_of(*task.node, [&] {
    task.step({pointers.first(task.inputs), pointers.subspan(task.inputs, task.outputs),
               pointers.back(), context_.crew});
  });
}

void Executor::run_data_dependent(std::size_t index) {
  const Operation& operation = plan_.operations[plan_.segments[index].first];
  const Node& node = operation.instance.node();

  std::vector<Value> values(operation.inputs.size() + operation.outputs.size());
  const std::span inputs = std::span(values).first(operation.inputs.size());
  const std::span outputs = std::span(values).last(operation.outputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (operation.inputs[i] != kNone) inputs[i] = value_of(operation.inputs[i]);
  }
  SmallVector<ops::Subgraph*> bodies;
  for (const std::unique_ptr<Executor>& body : bodies_[index]) {
    bodies.push_back(body.get());
    body->owners_outputs_ = outputs.data();
  }
  for (std::size_t i = 0; i < outputs.size() && !bodies.empty(); ++i) {
    if (operation.outputs[i] != kNone) outputs[i] = held_[operation.outputs[i]];
  }

  const auto compute = [&] {
    if (bodies.empty()) check_shapes(plan_, operation, inputs);
    operation.instance.data_dependent()->compute({inputs, outputs, context_.crew, bodies});
    for (std::size_t i = 0; i < outputs.size(); ++i)
      keep_result(operation.outputs[i], std::move(outputs[i]));
  };

  poll();
  ops::on_behalf_of(node, [&] {
    // A body's steps are timed one by one.
    if (context_.stopwatch != nullptr && bodies.empty()) {
      context_.stopwatch->time_step(
          {.name = node.name, .op_type = node.op_type, .algorithm = "not planned"}, compute);
    } else {
      compute();
    }
  });
}

void Executor::keep_result(ValueId id, Value result) {
  if (id == kNone || !plan_.values[id].exported) return;
  const Edge& edge = *plan_.values[id].edge;
  if (!result && !edge.value_type().is(Container::Kind::Optional)) {
    fail(ErrorCode::InvalidArgument, "has no value for '{}', which is not optional.", edge.name);
  }

  if (result.is_tensor()) ops::check_result_rank(peek(result).shape().size());
  if (edge.type == ElementType::String) own_all_characters(result);
  hold(id, std::move(result));
}

void Executor::hold(ValueId id, Value value) {
  context_.turnover += rough_bytes(value);
  const bool must_copy = value.is_tensor() && !is_aligned(value.tensor());
  held_[id] = must_copy ? compute::dense_copy(value.tensor(), context_.crew) : std::move(value);
}

}  // namespace redshank::runtime
