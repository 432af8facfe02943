#include "formats/onnx_graph.h"

#include <algorithm>
#include <iterator>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>
#include <utility>

#include "formats/onnx_fields.h"
#include "formats/onnx_sparse.h"
#include "formats/onnx_types.h"
#include "formats/protobuf.h"

namespace redshank::formats {
namespace {

/// An input as the graph declares it, with the initializer of the same name if there is one.
struct Input {
  std::string_view name;
  ValueInfo info;
  Tensor initializer{};
};

/// Makes the declaration of an initializer true of it, as a run may pass it on unchecked.
void reconcile(ValueInfo& info, const Tensor& initializer) {
  info.type = initializer.type();
  info.containers.clear();

  const auto allows = [](const Dimension& dimension, Index extent) {
    return dimension.size.value_or(extent) == extent;
  };
  if (!info.shape || std::ranges::equal(*info.shape, initializer.shape(), allows)) return;
  info.shape->clear();
  for (const Index extent : initializer.shape()) info.shape->push_back({.size = extent});
}

/// Those without an initializer come first.
std::vector<Input> read_inputs(const StoredGraph& stored, const Amendments& amendments) {
  std::unordered_map<std::string_view, Tensor> initializers;
  for (const auto& [name, value] : stored.initializers) initializers.emplace(name, value);

  std::vector<Input> inputs;
  std::vector<Input> initialized;
  for (const std::string_view bytes : stored.inputs) {
    Input input{find_bytes(bytes, ValueInfoProto::kName),
                read_input_declaration(bytes, amendments)};
    if (const auto found = initializers.find(input.name); found != initializers.end()) {
      input.initializer = std::exchange(found->second, {});
      if (!input.initializer) continue;  // it is listed twice
      reconcile(input.info, input.initializer);
      initialized.push_back(std::move(input));
    } else if (input.info.type == ElementType::Undefined) {
      fail(ErrorCode::InvalidGraph, "The input '{}' has no type.", input.name);
    } else {
      inputs.push_back(std::move(input));
    }
  }
  std::ranges::move(initialized, std::back_inserter(inputs));
  return inputs;
}

/// The graph that takes `inputs`. Every other initializer is a constant.
Graph build(const StoredGraph& stored, std::span<const Input> inputs, const Opsets& opsets,
            Reading& reading) {
  Graph graph;
  const Frame frame{opsets};
  Scope scope(reading, frame, graph);

  for (const auto& [name, info, initializer] : inputs) {
    scope.define(name, graph.add_input(info.name, ValueType{info.type, info.containers},
                                       checked_shape(info)));
  }
  const bool takes_initializers = !inputs.empty() && inputs.back().initializer;
  for (const auto& [name, value] : stored.initializers) {
    if (!takes_initializers || !scope.defines(name)) scope.define_constant(name, value);
  }

  scope.add_nodes(stored.nodes);
  scope.suggest_custom_types(stored);
  scope.add_outputs(stored.outputs);
  if (reading.document != nullptr) reading.document->interface = scope.describe(stored);
  return graph;
}

void note_denotations(std::span<const std::string_view> declarations, Denotations& denotations) {
  for (const std::string_view bytes : declarations) {
    const std::string_view denotation = read_denotation(bytes);
    if (!denotation.empty())
      denotations.emplace(find_bytes(bytes, ValueInfoProto::kName), denotation);
  }
}

/// The parts of the model's own graph, with the outputs that the caller has chosen.
StoredGraph read_main_parts(std::string_view bytes, const Reading& reading) {
  StoredGraph stored = read_parts(bytes, reading);
  const std::vector<std::string>& chosen = reading.source.amendments().outputs;
  if (chosen.empty()) return stored;

  stored.outputs.clear();
  for (const std::string& name : chosen) {
    std::string& declaration = stored.chosen_outputs.emplace_back();
    protozero::pbf_writer(declaration).add_string(ValueInfoProto::kName, name);
    stored.outputs.emplace_back(declaration);
  }
  return stored;
}

OverridableGraph read_overridable(const MainGraph& main, Source& source) {
  Reading reading{source, main.functions, Ownership::Copy};
  const StoredGraph stored = read_main_parts(main.bytes, reading);
  const std::vector<Input> inputs = read_inputs(stored, source.amendments());

  OverridableGraph overridable{.graph = build(stored, inputs, main.opsets, reading)};
  overridable.constant_bytes = reading.constant_bytes;
  for (const Input& input : inputs) {
    overridable.inputs.push_back(input.info);
    if (input.initializer) overridable.initializers.push_back(input.initializer);
  }
  return overridable;
}

}  // namespace

StoredGraph read_parts(std::string_view bytes, const Reading& reading) {
  StoredGraph stored;
  stored.bytes = bytes;
  for (Message message = message_in(bytes); message.next();) {
    switch (message.tag_and_type()) {
      case bytes_field(GraphProto::kInput): stored.inputs.push_back(get_bytes(message)); break;
      case bytes_field(GraphProto::kNode): stored.nodes.push_back(get_bytes(message)); break;
      case bytes_field(GraphProto::kOutput): stored.outputs.push_back(get_bytes(message)); break;
      case bytes_field(GraphProto::kInitializer):
        stored.initializers.push_back(
            read_initializer(get_bytes(message), reading.source, reading.ownership));
        break;
      case bytes_field(GraphProto::kSparseInitializer):
        stored.initializers.push_back(read_sparse_tensor(get_bytes(message), reading.source));
        break;
      default: message.skip();
    }
  }
  return stored;
}

void read_graph(const MainGraph& main, Source& source, Model& model) {
  Reading reading{source, main.functions, Ownership::ViewIfLarge};
  const StoredGraph stored = read_main_parts(main.bytes, reading);
  std::vector<Input> inputs = read_inputs(stored, source.amendments());
  const bool lists_initializers =
      std::erase_if(inputs, [](const Input& input) { return bool{input.initializer}; }) > 0;

  model.graph = build(stored, inputs, main.opsets, reading);
  model.constant_bytes = reading.constant_bytes;
  for (Input& input : inputs) model.inputs.push_back(std::move(input.info));
  for (const std::string_view output : stored.outputs) {
    model.outputs.push_back(read_declaration(output));
  }
  note_denotations(stored.inputs, model.denotations);
  note_denotations(stored.outputs, model.denotations);
  model.metadata.graph_name = find_bytes(main.bytes, GraphProto::kName);
  model.metadata.graph_description = find_bytes(main.bytes, GraphProto::kDocString);

  if (lists_initializers && main.ir_version >= kFirstIrWithOverrides) {
    model.overridable = read_overridable(main, source);
  }
}

void read_graph(const MainGraph& main, Source& source, Document& document) {
  Reading reading{source, main.functions, Ownership::ViewIfLarge, &document};
  const StoredGraph stored = read_main_parts(main.bytes, reading);
  std::vector<Input> inputs = read_inputs(stored, source.amendments());
  if (main.ir_version < kFirstIrWithOverrides) {
    std::erase_if(inputs, [](const Input& input) { return bool{input.initializer}; });
  }

  document.graph = build(stored, inputs, main.opsets, reading);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    document.interface.inputs[i].info = std::move(inputs[i].info);
    document.interface.inputs[i].initializer = std::move(inputs[i].initializer);
  }

  document.ir_version = main.ir_version;
  for (const auto& [domain, version] : main.opsets) document.opsets.emplace(domain, version);
  document.producer_version = find_bytes(source.main().bytes, ModelProto::kProducerVersion);
  document.metadata.graph_description = find_bytes(main.bytes, GraphProto::kDocString);
}

}  // namespace redshank::formats
