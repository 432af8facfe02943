// Making the last schedule fit new shapes, without a whole bind.

#include <algorithm>

#include "runtime/binder.h"
#include "value/tensor.h"

namespace redshank::runtime {

bool Binder::amend(const Segment& segment, std::span<const Value> held, Schedule& schedule) {
  if (schedule.serial != serial_++ || plan_.backend != nullptr) return false;

  changed_.assign(states_.size(), false);
  for (const Segment::Import& import : segment.imports) {
    const TensorObject& tensor = Handles::get<TensorObject>(held[import.value]);
    const Layout& before = layout_of(import.value);
    changed_[import.value] = import.by_rule || !std::ranges::equal(tensor.shape(), before.shape) ||
                             !std::ranges::equal(tensor.strides(), before.strides);
    if (changed_[import.value]) import_value(import, held[import.value].tensor());
  }

  std::vector<std::pair<std::size_t, ops::Step>> steps;
  for (now_ = segment.first; now_ < segment.last; ++now_) {
    const Operation& operation = plan_.operations[now_];
    if (std::ranges::none_of(operation.inputs,
                             [&](ValueId id) { return id != kNone && changed_[id]; }))
      continue;

    try {
      if (operation.at_bind) {
        if (!evaluate_again(operation)) return false;
      } else {
        ops::Step step = bind_again(operation);
        if (!step) return false;
        steps.emplace_back(slots_[now_].task, std::move(step));
      }
    } catch (const Error&) {
      return false;  // a whole bind will meet it too, and explain it
    }
  }

  for (auto& [task, step] : steps) schedule.tasks[task].step = std::move(step);
  schedule.serial = serial_;
  return true;
}

/// Returns false if a result is an export, whose old address the schedule has.
bool Binder::evaluate_again(const Operation& operation) {
  infer(operation);
  for (const ValueId id : operation.outputs) {
    if (id != kNone) changed_[id] = true;
  }
  return std::ranges::none_of(operation.outputs,
                              [&](ValueId id) { return id != kNone && plan_.values[id].exported; });
}

/// A step that can take over the operation's task, with the same addresses, or else an empty one.
ops::Step Binder::bind_again(const Operation& operation) {
  const Slot& slot = slots_[now_];
  if (slot.task == kNone) return {};

  // What bind computes has a new address, where an import has a base of its own.
  for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
    const ValueId id = operation.inputs[i];
    if (id != kNone && changed_[id] && operation.instance.uses[i].by_step &&
        place_of(id).block == kOnHost)
      return {};
  }

  std::vector<State> before;
  for (const ValueId id : operation.outputs) before.push_back(id != kNone ? states_[id] : State{});
  infer(operation);
  for (std::size_t i = 0; i < before.size(); ++i) {
    const ValueId id = operation.outputs[i];
    if (id != kNone && layout_of(id).shape != before[i].layout.shape) return {};
  }

  ops::Binding binding = binding_for(operation);
  present_operands(operation);
  ops::Step step = operation.instance.op().bind(binding);
  if (!shares_nothing(binding) || binding.scratch_bytes > slot.scratch_bytes) return {};
  for (std::size_t i = 0; i < before.size(); ++i) {
    const ValueId id = operation.outputs[i];
    if (id == kNone) continue;
    if (outputs_[i].layout.strides != before[i].layout.strides) return {};
    states_[id].place = before[i].place;
  }
  return step;
}

}  // namespace redshank::runtime
