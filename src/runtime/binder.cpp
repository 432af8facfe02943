#include "runtime/binder.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/made_once.h"
#include "base/poison.h"
#include "compute/copy.h"
#include "value/device_tensor.h"

namespace redshank::runtime {
namespace {

Index address_of(const Tensor& tensor) {
  return tensor ? reinterpret_cast<std::intptr_t>(tensor.data()) : 0;
}

std::vector<Index> to_vector(const Extents& extents) { return {extents.begin(), extents.end()}; }

[[gnu::always_inline]] inline void prefetch_bytes(const void* start, std::size_t size) {
  for (std::size_t offset = 0; offset < size; offset += kCacheLine)
    __builtin_prefetch(static_cast<const std::byte*>(start) + offset);
}

}  // namespace

Binder::Binder(const Plan& plan, int threads)
    : plan_(plan), threads_(threads), states_(plan.values.size()), slots_(plan.operations.size()) {
  // A run leaves the caches cold, so a bind costs what it misses in them. With the constants' facts
  // copied here, it reads one array nearly in order.
  for (ValueId id = 0; id < states_.size(); ++id) {
    const PlannedValue& value = plan.values[id];
    if (value.is_constant)
      states_[id] = {*value.edge, value.layout, Place{kOnHost, address_of(value.edge->constant)}};
  }

  for (const Operation& operation : plan.operations) {
    inputs_.resize(std::max(inputs_.size(), operation.inputs.size()));
    outputs_.resize(std::max(outputs_.size(), operation.outputs.size()));
  }
}

bool Binder::shares_nothing(const ops::Binding& binding) {
  const auto is_copied = [](const ops::Binding::Input& input) {
    return input.copied_from.has_value();
  };
  const auto may_share = [](const ops::Binding::Output& output) {
    return output.present && (output.view_offset || output.offer.shape != nullptr);
  };
  return binding.in_place.empty() && std::ranges::none_of(binding.inputs, is_copied) &&
         std::ranges::none_of(binding.outputs, may_share);
}

Index Binder::element_size(ValueId id) const {
  return static_cast<Index>(size_of(fact_of(id).type));
}

void Binder::bind(const Segment& segment, std::span<const Value> held, Schedule& schedule,
                  std::vector<StepProfile>* profiles) {
  ++serial_;
  segment_ = &segment;
  schedule_ = &schedule;
  profiles_ = profiles;
  schedule.tasks.clear();
  schedule.exports.clear();
  schedule.computed.clear();
  blocks_ = {Block{}, Block{.address = {}, .on_device = true}};
  mirrors_.clear();
  places_.clear();

  import_values(segment, held);
  infer_shapes(segment);
  locate_joined(segment);
  for (now_ = segment.first; now_ < segment.last; ++now_) {
    const Operation& operation = plan_.operations[now_];
    if (!operation.at_bind)
      ops::on_behalf_of(operation.instance.node(), [&] { lay_out(operation); });
  }
  export_values(segment);
  assign_addresses();
  schedule.serial = serial_;
}

void Binder::import_values(const Segment& segment, std::span<const Value> held) {
  for (std::size_t i = 0; i < segment.imports.size(); ++i) {
    const Segment::Import& import = segment.imports[i];
    import_value(import, held[import.value].tensor());
    states_[import.value].place = Place{blocks_.size()};
    blocks_.push_back(
        {.address = {Address::kFirstImport + i}, .on_device = is_on_device(held[import.value])});
  }
}

void Binder::import_value(const Segment::Import& import, const Tensor& tensor) {
  State& state = states_[import.value];
  Crew alone;

  // A copy, since the caller's memory is not ours to keep.
  state.fact = {tensor.type(), to_shape(tensor.shape()),
                import.by_rule ? compute::dense_copy(tensor, alone) : Tensor{}};
  state.layout = redshank::layout_of(tensor);
}

/// Asks for what the operations a little ahead will read, as a run has pushed it out of the caches.
/// Unless this is inlined, g++ finds that it has no effect, and drops the call.
[[gnu::always_inline]] inline void Binder::prefetch(const Segment& segment) const {
  constexpr std::size_t kAhead = 3;
  constexpr std::size_t kOperatorBytes = 3 * kCacheLine;
  const auto ahead = [&](std::size_t count) -> const Operation& {
    return plan_.operations[std::min(now_ + count, segment.last - 1)];
  };
  prefetch_bytes(&ahead(2 * kAhead), sizeof(Operation));

  const Operation& operation = ahead(kAhead);
  prefetch_bytes(&operation.instance.op(), kOperatorBytes);
  for (const auto* ids : {&operation.inputs, &operation.outputs}) {
    for (const ValueId id : *ids) {
      if (id == kNone) continue;
      prefetch_bytes(&states_[id], sizeof(State));
      __builtin_prefetch(&plan_.values[id].last_read);
    }
  }
}

void Binder::infer_shapes(const Segment& segment) {
  try {
    for (now_ = segment.first; now_ < segment.last; ++now_) {
      const Operation& operation = plan_.operations[now_];
      prefetch(segment);
      ops::on_behalf_of(operation.instance.node(), [&] { infer(operation); });
      for (const ValueId id : operation.outputs) {
        if (operation.at_bind && id != kNone) schedule_->computed.push_back(fact_of(id).constant);
      }
    }
  } catch (const Error& error) {
    // ONNX Runtime's opening phrase. In a body, the node that runs it opens the message.
    fail(error.code(), "{}{}{}",
         plan_.scope.empty() ? "Non-zero status code returned while running the model. " : "",
         error.what(), describe_sources(segment));
  }
}

/// A clash may show far from the input that is wrong. This names those that the operation in hand
/// depends on.
std::string Binder::describe_sources(const Segment& segment) const {
  const SmallVector<ValueId>& operands = plan_.operations[now_].inputs;
  std::set<ValueId> sources(operands.begin(), operands.end());
  const auto is_source = [&](ValueId id) { return id != kNone && sources.contains(id); };
  for (std::size_t index = now_; index-- > segment.first;) {
    const Operation& earlier = plan_.operations[index];
    if (std::ranges::any_of(earlier.outputs, is_source))
      sources.insert(earlier.inputs.begin(), earlier.inputs.end());
  }

  constexpr int kMostShown = 8;
  std::string list;
  int count = 0;
  for (const auto& [id, by_rule] : segment.imports) {
    if (!is_source(id) || ++count > kMostShown) continue;
    list += text("{}'{}' {}", list.empty() ? "" : ", ", plan_.values[id].edge->name,
                 to_string(layout_of(id).shape));
  }
  if (count > kMostShown) list += text(" and {} more", count - kMostShown);
  return list.empty() ? list : text(" Check what this follows from: {}.", list);
}

void Binder::infer(const Operation& operation) {
  SmallVector<const Fact*, 8> inputs;
  SmallVector<Fact*> outputs;
  for (const ValueId id : operation.inputs) inputs.push_back(id != kNone ? &fact_of(id) : nullptr);
  for (const ValueId id : operation.outputs)
    outputs.push_back(id != kNone ? &states_[id].fact : nullptr);

  operation.instance.infer(inputs, outputs);
  if (operation.at_bind) {
    Crew alone;
    operation.instance.evaluate(inputs, outputs, alone);
  }

  for (const ValueId id : operation.outputs) {
    if (id == kNone) continue;
    State& state = states_[id];
    state.fact.elements.reset();
    if (operation.at_bind) {
      state.layout = redshank::layout_of(state.fact.constant);
      state.place = {kOnHost, address_of(state.fact.constant)};
    } else {
      state.layout.shape = ops::extents_of(state.fact);
      checked_product(state.layout.shape);
      state.place.reset();
    }
  }
}

/// Sets up the operands that bind will see. Returns whether any output has elements.
bool Binder::present_operands(const Operation& operation) {
  for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
    const ValueId id = operation.inputs[i];
    ops::Binding::Input& input = inputs_[i];
    input.fact = id != kNone ? &fact_of(id) : nullptr;
    input.copied_from.reset();
    if (id != kNone) input.layout = layout_of(id);
  }

  bool has_work = false;
  for (std::size_t i = 0; i < operation.outputs.size(); ++i) {
    const ValueId id = operation.outputs[i];
    ops::Binding::Output& output = outputs_[i];
    output.present = id != kNone;
    output.took_offer = false;
    output.view_offset.reset();
    if (id == kNone) continue;

    output.layout.shape = states_[id].layout.shape;
    if (output.layout.shape.contains(0)) {
      output.layout = Layout::dense(output.layout.shape);
      output.offer = {};
    } else {
      output.offer = offer_for(id);
      has_work = true;
    }
  }
  return has_work;
}

ops::Binding Binder::binding_for(const Operation& operation) {
  return {.inputs = std::span(inputs_).first(operation.inputs.size()),
          .outputs = std::span(outputs_).first(operation.outputs.size()),
          .thread_count = threads_};
}

void Binder::lay_out(const Operation& operation) {
  ops::Binding binding = binding_for(operation);
  const bool has_work = present_operands(operation);
  input_places_.clear();
  for (std::size_t i = 0; i < binding.inputs.size(); ++i) {
    const bool passed = operation.inputs[i] != kNone && operation.instance.uses[i].by_step;
    input_places_.push_back(passed ? place_of(operation.inputs[i]) : Place{});
  }
  if (has_work && plan_.backend != nullptr) present_mirrors(operation);

  ops::Step step;
  if (has_work)
    step = operation.form ? operation.form->bind(binding) : operation.instance.op().bind(binding);

  for (std::size_t i = 0; i < binding.inputs.size(); ++i) {
    const ValueId id = operation.inputs[i];
    const bool passed = id != kNone && operation.instance.uses[i].by_step;
    if (const std::optional<Extents>& strides = inputs_[i].copied_from; passed && strides) {
      const Place copy = new_block(id, inputs_[i].layout.size(), operation.reads_on_device(i));
      add_copy(id, std::exchange(input_places_[i], copy), *strides, copy, inputs_[i].layout);
    }
  }

  SmallVector<Place> output_places(binding.outputs.size());
  for (std::size_t i = 0; i < binding.outputs.size(); ++i) {
    const ValueId id = operation.outputs[i];
    if (id == kNone) continue;
    const Place place = output_places[i] = place_output(operation, binding, i);
    states_[id].layout.strides = outputs_[i].layout.strides;
    states_[id].place = place;
    blocks_[place.block].last = std::max(blocks_[place.block].last, plan_.values[id].last_read);
  }

  slots_[now_] = {step && shares_nothing(binding) ? schedule_->tasks.size() : kNone,
                  binding.scratch_bytes};
  if (!step) return;
  const Node& node = operation.instance.node();
  const std::size_t arena = operation.form ? Address::kDeviceArena : Address::kArena;
  add_task(std::move(step), node, input_places_, output_places,
           binding.scratch_bytes > 0 ? new_block(binding.scratch_bytes, arena) : Place{},
           static_cast<bool>(operation.form));
  if (profiles_ != nullptr) describe(node, binding);
}

void Binder::present_mirrors(const Operation& operation) {
  for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
    const ValueId id = operation.inputs[i];
    if (id == kNone || !operation.instance.uses[i].by_step) continue;
    const bool on_device = operation.reads_on_device(i);
    if (blocks_[place_of(id).block].on_device == on_device) continue;

    if (!mirrors_.contains(id)) mirrors_.emplace(id, make_mirror(id, on_device));
    inputs_[i].layout = mirrors_[id].layout;
    input_places_[i] = mirrors_[id].place;
  }
}

Binder::Mirror Binder::make_mirror(ValueId id, bool on_device) {
  // A constant was uploaded at load. What bind computes is uploaded now, for every run.
  const PlannedValue& value = plan_.values[id];
  if (value.is_constant || (value.producer >= segment_->first && value.producer != kNone &&
                            plan_.operations[value.producer].at_bind)) {
    const Tensor& uploaded = value.is_constant
                                 ? value.uploaded
                                 : schedule_->computed.emplace_back(compute::compact_copy(
                                       fact_of(id).constant, *plan_.backend->device));
    return {redshank::layout_of(uploaded), {kOnDevice, address_of(uploaded)}};
  }

  const Compact compact(layout_of(id));
  const Place place = new_block(checked_multiply(compact.distinct.size(), element_size(id)),
                                on_device ? Address::kDeviceArena : Address::kArena);
  blocks_.back().last = value.last_read;
  add_copy(id, place_of(id), layout_of(id).strides, place, compact.distinct);
  return {compact.whole, place};
}

/// The last join comes first, so that each finds the place of its own output known.
void Binder::locate_joined(const Segment& segment) {
  if (!segment.joins.empty()) joinings_.resize(states_.size());

  for (const std::size_t index : std::views::reverse(segment.joins)) {
    const Operation& join = plan_.operations[index];
    const Layout& whole = layout_of(join.outputs[0]);
    const std::size_t axis = join.instance.op().joining_axis(whole.rank()).value_or(0);
    const Joining* const outer = find_joining(join.outputs[0]);
    Joining place = outer != nullptr ? *outer : Joining{join.outputs[0], Extents(whole.rank(), 0)};

    // Backwards, so that a value that is joined twice is left in its first place.
    place.start[axis] += whole.shape[axis];
    for (const ValueId id : std::views::reverse(join.inputs)) {
      place.start[axis] -= layout_of(id).shape[axis];
      if (plan_.values[id].joined_by == index) joinings_[id] = place;
    }
  }
}

const Binder::Joining* Binder::find_joining(ValueId id) const {
  return plan_.values[id].joined_by != kNone ? &joinings_[id] : nullptr;
}

ops::Binding::Offer Binder::offer_for(ValueId id) const {
  const Joining* const joining = find_joining(id);
  const State& root = states_[joining != nullptr ? joining->root : id];
  if (root.place) return {&root.layout.shape, &root.layout.strides};
  if (joining == nullptr) return {};

  // What leaves the segment must be row-major. Anything else takes its first producer's order.
  return {&root.layout.shape, nullptr, plan_.values[joining->root].exported};
}

Binder::Place Binder::place_output(const Operation& operation, const ops::Binding& binding,
                                   std::size_t i) {
  const ValueId id = operation.outputs[i];
  const ops::Binding::Output& output = outputs_[i];
  if (output.view_offset) {
    return {input_places_[0].block,
            input_places_[0].offset + *output.view_offset * element_size(id)};
  }
  if (output.took_offer) return place_in_root(id, output.layout);
  if (const std::optional<Place> spent =
          i == 0 ? find_spent_input(operation, binding) : std::nullopt)
    return *spent;
  return new_block(id, output.layout.size(), plan_.values[id].on_device);
}

Binder::Place Binder::place_in_root(ValueId id, const Layout& layout) {
  const Joining* const joined = find_joining(id);
  const Joining joining = joined != nullptr ? *joined : Joining{id, {}};
  State& root = states_[joining.root];
  if (!root.place) {
    root.layout.strides = layout.strides;
    root.place = new_block(id, root.layout.size(), plan_.values[id].on_device);
    blocks_.back().last = plan_.values[joining.root].last_read;
  }

  Place place = *root.place;
  for (std::size_t axis = 0; axis < joining.start.size(); ++axis) {
    place.offset += joining.start[axis] * layout.strides[axis] * element_size(id);
  }
  return place;
}

/// An input that output 0 may overwrite: nothing reads its block later, nor differently now.
std::optional<Binder::Place> Binder::find_spent_input(const Operation& operation,
                                                      const ops::Binding& binding) const {
  const Layout& output = outputs_[0].layout;
  const auto matches = [&](std::size_t i, Place place) {
    const Layout& input = inputs_[i].layout;
    if (input.shape != output.shape || input_places_[i].offset != place.offset) return false;
    for (std::size_t axis = 0; axis < output.rank(); ++axis) {
      if (output.shape[axis] != 1 && input.strides[axis] != output.strides[axis]) return false;
    }
    return element_size(operation.inputs[i]) == element_size(operation.outputs[0]);
  };

  for (const std::size_t candidate : binding.in_place) {
    const Place place = input_places_[candidate];
    const Block& block = blocks_[place.block];
    bool spent = block.address.is_in_arena() && block.last == now_;
    for (std::size_t i = 0; spent && i < binding.inputs.size(); ++i) {
      spent = input_places_[i].block != place.block ||
              (binding.in_place.contains(i) && matches(i, place));
    }
    if (spent) return place;
  }
  return std::nullopt;
}

void Binder::export_values(const Segment& segment) {
  for (std::size_t i = 0; i < segment.exports.size(); ++i) {
    const ValueId id = segment.exports[i];
    const Layout& layout = states_[id].layout;
    const Layout& dense = schedule_->exports.emplace_back(Layout::dense(layout.shape));
    const Address exported{Address::kFirstImport + segment.imports.size() + i};
    const Place place = place_of(id);

    // A value that fills a block of its own is computed straight into the exported tensor.
    Block& block = blocks_[place.block];
    if (block.address.is_in_arena() && layout.is_dense() &&
        block.bytes == dense.size() * element_size(id)) {
      block.address = exported;
    } else if (dense.size() > 0) {
      block.last = kNone;
      blocks_.push_back({.address = exported, .on_device = plan_.values[id].on_device});
      add_copy(id, place, layout.strides, {blocks_.size() - 1}, dense);
    }
  }
}

void Binder::assign_addresses() {
  const std::size_t last_arena =
      plan_.backend != nullptr ? Address::kFloat16Arena : Address::kArena;
  for (std::size_t arena = Address::kArena; arena <= last_arena; ++arena) {
    planner_.reset();
    for (Block& block : blocks_) {
      if (block.address.base != arena) continue;
      const Index bytes = checked_add(block.bytes, kRedZone);
      block.address.offset = planner_.place(bytes, block.first, block.last);
    }
    schedule_->arena_bytes[arena] = planner_.size();
  }

  schedule_->addresses.clear();
  schedule_->bounds.clear();
  for (const Place& place : places_) {
    const auto& [start, bytes, first, last, on_device] = blocks_[place.block];
    schedule_->addresses.push_back({start.base, start.offset + place.offset});
    if constexpr (kRedZone > 0) {
      const bool in_arena = start.base == Address::kArena;
      schedule_->bounds.emplace_back(in_arena ? start.offset : 0, in_arena ? bytes : 0);
    }
  }
}

Binder::Place Binder::new_block(ValueId id, Index count, bool on_device) {
  const Index bytes = checked_multiply(count, element_size(id));
  if (!on_device) return new_block(bytes, Address::kArena);
  const bool is_narrow = plan_.backend->options.floats == FloatStorage::Float16 &&
                         fact_of(id).type == ElementType::Float32;
  return new_block(bytes, is_narrow ? Address::kFloat16Arena : Address::kDeviceArena);
}

Binder::Place Binder::new_block(Index bytes, std::size_t arena) {
  blocks_.push_back({{arena}, bytes, now_, now_, arena != Address::kArena});
  return {blocks_.size() - 1};
}

void Binder::add_copy(ValueId id, Place from, const Extents& from_strides, Place to,
                      const Layout& layout) {
  const Node& copying = made_once([] { return Node{.op_type = "Copy"}; });
  const bool from_device = blocks_[from.block].on_device;
  const bool to_device = blocks_[to.block].on_device;
  add_task([copy = compute::Copy(layout.shape, from_strides, layout.strides, element_size(id))](
               const ops::Call& call) { copy(call.inputs[0], call.outputs[0], call.crew); },
           copying, {&from, 1}, {&to, 1}, {}, from_device || to_device);

  if (profiles_ == nullptr) return;
  const char* const transfer = to_device ? "upload" : "download";
  profiles_->push_back({.name = plan_.values[id].edge->name,
                        .op_type = copying.op_type,
                        .algorithm = from_device == to_device ? "change of layout" : transfer,
                        .input_shapes = {to_vector(layout.shape)},
                        .output_shapes = {to_vector(layout.shape)},
                        .bytes = 2 * layout.size() * element_size(id)});
}

void Binder::add_task(ops::Step step, const Node& node, std::span<const Place> inputs,
                      std::span<const Place> outputs, Place scratch, bool on_device) {
  schedule_->tasks.push_back(
      {std::move(step), &node, places_.size(), inputs.size(), outputs.size(), on_device});
  for (const Place place : inputs) places_.push_back(place);
  for (const Place place : outputs) places_.push_back(place);
  places_.push_back(scratch);
}

void Binder::describe(const Node& node, const ops::Binding& binding) {
  StepProfile& step = profiles_->emplace_back();
  step.name = node.name;
  step.op_type = node.op_type;
  step.algorithm = binding.algorithm;
  step.flops = static_cast<Index>(binding.flops);

  const auto note = [&](const Edge* edge, const Layout& layout,
                        std::vector<std::vector<Index>>& shapes) {
    if (edge == nullptr) return;
    shapes.push_back(to_vector(layout.shape));
    step.bytes += layout.size() * static_cast<Index>(size_of(edge->type));
  };
  for (std::size_t i = 0; i < binding.inputs.size(); ++i)
    note(node.inputs[i], inputs_[i].layout, step.input_shapes);
  for (std::size_t i = 0; i < binding.outputs.size(); ++i)
    note(node.outputs[i], outputs_[i].layout, step.output_shapes);

  if (binding.looks_up) {
    const Index unread = inputs_[0].layout.size() - outputs_[0].layout.size();
    step.bytes -= unread * static_cast<Index>(size_of(node.inputs[0]->type));
  }
}

}  // namespace redshank::runtime
