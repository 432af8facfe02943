#include "runtime/workspace.h"

#include <algorithm>
#include <bit>

#include "compute/copy.h"
#include "runtime/stopwatch.h"
#include "value/tensor.h"

namespace redshank::runtime {
namespace {

constexpr std::size_t kSchedulesKept = 16;

bool overlap(const Tensor& a, const Tensor& b) {
  const std::span<const std::byte> x = footprint(a);
  const std::span<const std::byte> y = footprint(b);
  return std::less{}(x.data(), y.data() + y.size()) && std::less{}(y.data(), x.data() + x.size());
}

bool fits(const Tensor& tensor, ElementType type, std::span<const Index> shape) {
  return tensor.type() == type && std::ranges::equal(tensor.shape(), shape);
}

void append_to_key(const Tensor& tensor, bool with_elements, std::vector<Index>& key) {
  key.push_back(std::ssize(tensor.shape()));
  key.insert(key.end(), tensor.shape().begin(), tensor.shape().end());
  key.insert(key.end(), tensor.strides().begin(), tensor.strides().end());
  if (!with_elements) return;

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

void poll(const RunControl& control) {
  if (control.terminate != nullptr && control.terminate->load(std::memory_order_relaxed)) {
    fail(ErrorCode::Fail, "Exiting due to terminate flag being set to true.");
  }
}

}  // namespace

Workspace::Workspace(const Plan& plan, int threads, std::shared_ptr<BufferPool> pool)
    : plan_(plan),
      pool_(std::move(pool)),
      crew_(threads),
      binder_(plan, threads),
      schedules_(plan.segments.size()),
      held_(plan.values.size()) {}

void Workspace::run(std::span<const Tensor> inputs, std::span<Tensor> outputs,
                    std::span<const std::string> output_names, const RunControl& control) {
  std::optional<Stopwatch> timing;
  Stopwatch* const stopwatch =
      control.profile != nullptr ? &timing.emplace(*control.profile) : nullptr;

  try {
    poll(control);
    accept(inputs, outputs);
    for (std::size_t index = 0; index < plan_.segments.size(); ++index) {
      const Segment& segment = plan_.segments[index];
      segment.data_dependent ? run_data_dependent(segment, stopwatch)
                             : run_planned(index, control, stopwatch);
      for (const ValueId id : segment.finished) held_[id] = {};
    }
    deliver(outputs, output_names);
  } catch (...) {
    std::ranges::fill(held_, Tensor{});
    throw;
  }
  let_go();
}

/// Holds the inputs, and those of the caller's outputs that steps can safely write straight into.
void Workspace::accept(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    held_[plan_.inputs[i]] =
        is_aligned(inputs[i]) ? inputs[i] : compute::dense_copy(inputs[i], crew_);
  }

  for (const Tensor& output : outputs) {
    if (!output || !output.is_dense() || !is_aligned(output)) continue;
    const ValueId id = plan_.outputs[&output - outputs.data()];
    const auto clashes = [&](const Tensor& other) {
      return other && &other != &output && overlap(output, other);
    };
    if (plan_.values[id].exported && std::ranges::none_of(inputs, clashes) &&
        std::ranges::none_of(outputs, clashes)) {
      held_[id] = output;
    }
  }
}

Schedule& Workspace::schedule_for(std::size_t index) {
  const Segment& segment = plan_.segments[index];
  key_.assign(1, 0);  // never empty, as the key of a failed bind is
  for (const auto& [id, by_rule] : segment.imports) append_to_key(held_[id], by_rule, key_);

  std::vector<Schedule>& recent = schedules_[index];
  auto found = std::ranges::find(recent, key_, &Schedule::key);
  if (found == recent.end()) {
    if (recent.size() < kSchedulesKept) recent.emplace_back();
    found = recent.end() - 1;
    found->key.clear();
    binder_.bind(segment, held_, *found);
    found->key = key_;
  }
  std::rotate(recent.begin(), found, found + 1);
  return recent.front();
}

void Workspace::run_planned(std::size_t index, const RunControl& control, Stopwatch* stopwatch) {
  const Segment& segment = plan_.segments[index];
  Schedule& schedule = schedule_for(index);

  std::vector<StepProfile> descriptions;
  if (stopwatch != nullptr) {
    // The first of these finds the caches as a new shape would.
    stopwatch->time_bind(schedule.arena_bytes, [&] { binder_.bind(segment, held_, schedule); });
    binder_.bind(segment, held_, schedule, &descriptions);
  }

  const auto add_base = [&](const void* data) {
    bases_.push_back(reinterpret_cast<std::intptr_t>(data));
  };
  bases_.assign(1, 0);
  add_base(arena_.reserve(schedule.arena_bytes));
  for (const Segment::Import& import : segment.imports) add_base(held_[import.value].data());
  for (std::size_t i = 0; i < segment.exports.size(); ++i) {
    Tensor& tensor = held_[segment.exports[i]];
    const ElementType type = plan_.values[segment.exports[i]].edge->type;
    if (!tensor || !fits(tensor, type, schedule.exports[i].shape))
      tensor = allocate_tensor(type, schedule.exports[i], pool_);
    add_base(tensor.data());
  }

  for (std::size_t i = 0; i < schedule.tasks.size(); ++i) {
    poll(control);
    if (stopwatch != nullptr) {
      stopwatch->time_step(std::move(descriptions[i]),
                           [&] { run_task(schedule, schedule.tasks[i]); });
    } else {
      run_task(schedule, schedule.tasks[i]);
    }
  }
}

void Workspace::run_task(const Schedule& schedule, const Task& task) {
  pointers_.clear();
  for (const Address& address :
       std::span(schedule.addresses).subspan(task.first_address, task.inputs + task.outputs + 1)) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    pointers_.push_back(reinterpret_cast<void*>(bases_[address.base] + address.offset));
  }

  const std::span<void* const> pointers = pointers_;
  ops::on_behalf_of(*task.node, [&] {
    task.step({pointers.first(task.inputs), pointers.subspan(task.inputs, task.outputs),
               pointers.back(), crew_});
  });
}

void Workspace::run_data_dependent(const Segment& segment, Stopwatch* stopwatch) {
  const Operation& operation = plan_.operations[segment.first];
  const Node& node = operation.instance.node();

  std::vector<Tensor> inputs;
  for (const ValueId id : operation.inputs) {
    Tensor& input = inputs.emplace_back();
    if (id != kNone)
      input = plan_.values[id].is_constant ? plan_.values[id].edge->constant : held_[id];
    if (input && !input.is_dense()) input = compute::dense_copy(input, crew_);
  }

  Ref<Tuple> results;
  const auto compute = [&] {
    results = ops::on_behalf_of(
        node, [&] { return operation.instance.data_dependent()->compute(inputs, crew_); });
  };
  if (stopwatch != nullptr) {
    stopwatch->time_step(
        {.name = node.name, .op_type = node.op_type, .algorithm = "shape depends on data"},
        compute);
  } else {
    compute();
  }

  for (std::size_t i = 0; i < operation.outputs.size(); ++i) {
    const ValueId id = operation.outputs[i];
    if (id != kNone && plan_.values[id].exported) held_[id] = results->fields()[i].tensor();
  }
}

void Workspace::deliver(std::span<Tensor> outputs, std::span<const std::string> output_names) {
  // Inputs, constants and repeats are copied first, as writing the caller's outputs may change an
  // input.
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const ValueId id = plan_.outputs[i];
    const PlannedValue& value = plan_.values[id];
    if (!value.exported)
      held_[id] = compute::dense_copy(value.is_constant ? value.edge->constant : held_[id], crew_);

    if (outputs[i] && !fits(outputs[i], held_[id].type(), held_[id].shape())) {
      fail(ErrorCode::InvalidArgument,
           "Output '{}' is {} {}, but the tensor supplied for it is {} {}.", output_names[i],
           to_string(held_[id].type()), to_string(held_[id].shape()), to_string(outputs[i].type()),
           to_string(outputs[i].shape()));
    }
  }

  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& result = held_[plan_.outputs[i]];
    if (!outputs[i]) {
      const bool shared = plan_.values[plan_.outputs[i]].edge->output_uses > 1;
      outputs[i] = shared ? compute::dense_copy(result, crew_) : result;
    } else if (outputs[i].data() != result.data()) {
      compute::copy_elements(result, outputs[i], crew_);
    }
  }
}

void Workspace::let_go() {
  for (const ValueId id : plan_.inputs) held_[id] = {};
  for (const ValueId id : plan_.outputs) held_[id] = {};
  arena_.age();
  pool_->age();
}

}  // namespace redshank::runtime
