#include "runtime/plan.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace redshank::runtime {

Plan::Plan(Body compiled, Backend* device, std::string path)
    : graph(std::move(compiled)), backend(device), scope(std::move(path)) {
  number_values();
  cut_segments();

  std::vector<std::size_t> last_segment(values.size(), kNone);
  for (std::size_t i = 0; i < segments.size(); ++i) {
    link_segment(segments[i]);
    for (const Segment::Import& import : segments[i].imports) last_segment[import.value] = i;
  }

  for (ValueId id = 0; id < values.size(); ++id) {
    PlannedValue& value = values[id];
    value.exported =
        value.producer != kNone && (last_segment[id] != kNone || value.last_read == kNone);
    if (value.exported) {
      std::ranges::upper_bound(segments, value.producer, {}, &Segment::last)->exports.push_back(id);
    }
    if (last_segment[id] != kNone && value.last_read != kNone)
      segments[last_segment[id]].finished.push_back(id);
  }
  if (backend != nullptr) place_operations();
  for (Segment& segment : segments) find_joins(segment);
  find_updates();
}

void Plan::number_values() {
  std::unordered_map<const Edge*, ValueId> ids;
  const auto id_of = [&](Edge* edge) {
    if (edge == nullptr) return kNone;
    const auto [entry, is_new] = ids.try_emplace(edge, values.size());
    if (is_new) values.push_back({edge, static_cast<bool>(edge->constant)});
    return entry->second;
  };

  for (Edge* edge : graph->inputs()) inputs.push_back(id_of(edge));

  operations.reserve(graph->nodes().size());
  for (const Node& node : graph->nodes()) {
    const std::size_t index = operations.size();
    Operation& operation = operations.emplace_back(Operation{ops::Instance(node)});
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      operation.inputs.push_back(id_of(node.inputs[i]));
      if (operation.reads(i)) values[operation.inputs[i]].last_read = index;
    }
    for (Edge* edge : node.outputs) {
      const ValueId id = id_of(edge);
      operation.outputs.push_back(id);
      if (id != kNone) values[id].producer = values[id].last_read = index;
    }
    for (const Body& body : node.bodies()) {
      operation.bodies.push_back(std::make_unique<Plan>(
          body, backend, text("{}{}.{}/", scope, index, operation.bodies.size())));
    }
  }

  for (Edge* edge : graph->outputs()) {
    outputs.push_back(id_of(edge));
    values[outputs.back()].last_read = kNone;
  }
}

void Plan::cut_segments() {
  // Whether a value of the current segment follows from constants and shapes alone.
  std::vector<bool> derived(values.size());
  std::size_t first = 0;
  const auto is_local = [&](ValueId id) {
    return values[id].producer != kNone && values[id].producer >= first;
  };
  const auto cut = [&](std::size_t last, bool data_dependent) {
    if (last > first) segments.push_back({std::exchange(first, last), last, data_dependent});
  };

  for (std::size_t index = 0; index < operations.size(); ++index) {
    Operation& operation = operations[index];
    if (operation.instance.data_dependent() != nullptr) {
      cut(index, false);
      cut(index + 1, true);
      continue;
    }

    for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
      const ValueId id = operation.inputs[i];
      if (id != kNone && operation.instance.uses[i].by_rule && is_local(id) && !derived[id])
        cut(index, false);
    }

    bool from_shapes = true;
    for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
      const ValueId id = operation.inputs[i];
      if (id == kNone || !operation.instance.uses[i].by_step) continue;
      from_shapes &= values[id].is_constant || (is_local(id) && derived[id]);
    }
    for (const ValueId id : operation.outputs) {
      if (id != kNone) derived[id] = from_shapes;
    }
    operation.at_bind = from_shapes && backend != nullptr && !operation.instance.node().custom;
  }
  cut(operations.size(), false);
}

/// Finds what a segment imports, and which of its operations bind must compute.
void Plan::link_segment(Segment& segment) {
  std::map<ValueId, bool> imports;
  for (std::size_t index = segment.last; index-- > segment.first;) {
    const Operation& operation = operations[index];
    for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
      const ValueId id = operation.inputs[i];
      if (id == kNone || values[id].is_constant) continue;

      const bool needed =
          operation.instance.uses[i].by_rule || (operation.at_bind && operation.reads(i));
      const std::size_t producer = values[id].producer;
      if (producer == kNone || producer < segment.first) {
        imports[id] |= needed;
      } else if (needed) {
        operations[producer].at_bind = true;
      }
    }
  }
  for (const auto& [id, by_rule] : imports) segment.imports.push_back({id, by_rule});
}

void Plan::find_joins(Segment& segment) {
  for (std::size_t index = segment.first; index < segment.last; ++index) {
    const Operation& operation = operations[index];
    if (operation.at_bind || operation.outputs.empty() || operation.outputs[0] == kNone) continue;
    const std::optional<Shape>& shape = values[operation.outputs[0]].edge->shape;
    if (!shape || !operation.instance.op().joining_axis(shape->size())) continue;

    segment.joins.push_back(index);
    for (const ValueId id : operation.inputs) {
      PlannedValue& value = values[id];
      const bool local = value.producer != kNone && value.producer >= segment.first;
      const bool same_memory = value.on_device == static_cast<bool>(operation.form);
      if (local && same_memory && !value.exported && value.joined_by == kNone)
        value.joined_by = index;
    }
  }
}

void Plan::find_updates() {
  std::vector<int> readers(values.size());
  for (const Operation& operation : operations) {
    for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
      if (operation.reads(i)) ++readers[operation.inputs[i]];
    }
  }

  for (const Operation& operation : operations) {
    for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
      const std::optional<std::size_t> output = operation.instance.uses[i].updated_as;
      if (!output || *output >= operation.outputs.size() || !operation.reads(i)) continue;
      const ValueId id = operation.inputs[i];
      const PlannedValue& input = values[id];
      if (operation.outputs[*output] != kNone && input.producer == kNone && !input.is_constant &&
          readers[id] == 1 && input.edge->output_uses == 0) {
        values[operation.outputs[*output]].may_update = id;
      }
    }
  }
}

}  // namespace redshank::runtime
