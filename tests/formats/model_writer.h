#pragma once

#include <cstdint>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>
#include <vector>

#include "formats/onnx_fields.h"
#include "redshank/description.h"

namespace redshank {

/// Writes small ONNX models.
class ModelWriter {
 public:
  using Shape = std::vector<std::int64_t>;

  /// A float32 tensor. A size of -1 is the open one called "n".
  ModelWriter& input(const std::string& name, const Shape& shape) {
    Writer graph(graph_);
    Writer info(graph, formats::GraphProto::kInput);
    info.add_string(formats::ValueInfoProto::kName, name);
    Writer type(info, formats::ValueInfoProto::kType);
    Writer tensor(type, formats::TypeProto::kTensor);
    tensor.add_int32(formats::TensorTypeProto::kElementType, kFloat32);
    Writer dims(tensor, formats::TensorTypeProto::kShape);
    for (const std::int64_t size : shape) {
      Writer dim(dims, formats::TensorShapeProto::kDim);
      size < 0 ? dim.add_string(formats::DimensionProto::kParam, "n")
               : dim.add_int64(formats::DimensionProto::kValue, size);
    }
    return *this;
  }

  /// Tensors of any shape, within any containers.
  ModelWriter& typed_input(const std::string& name, ElementType element,
                           const std::vector<Container>& containers = {}) {
    Writer graph(graph_);
    Writer info(graph, formats::GraphProto::kInput);
    info.add_string(formats::ValueInfoProto::kName, name);
    info.add_message(formats::ValueInfoProto::kType, type_of(element, containers));
    return *this;
  }

  ModelWriter& weight(const std::string& name, const Shape& shape,
                      const std::vector<float>& values) {
    Writer graph(graph_);
    Writer tensor(graph, formats::GraphProto::kInitializer);
    tensor.add_packed_int64(formats::TensorProto::kDims, shape.begin(), shape.end());
    tensor.add_int32(formats::TensorProto::kDataType, kFloat32);
    tensor.add_string(formats::TensorProto::kName, name);
    tensor.add_bytes(formats::TensorProto::kRawData, reinterpret_cast<const char*>(values.data()),
                     values.size() * sizeof(float));
    return *this;
  }

  ModelWriter& node(const std::string& op_type, const std::vector<std::string>& inputs,
                    const std::string& output) {
    return node_of("", op_type, inputs, {output});
  }

  /// A node of any domain, with integer attributes. This does not import the domain.
  ModelWriter& node_of(const std::string& domain, const std::string& op_type,
                       const std::vector<std::string>& inputs,
                       const std::vector<std::string>& outputs,
                       const std::map<std::string, std::int64_t>& attributes = {}) {
    Writer graph(graph_);
    Writer node(graph, formats::GraphProto::kNode);
    for (const std::string& input : inputs) node.add_string(formats::NodeProto::kInput, input);
    for (const std::string& output : outputs) node.add_string(formats::NodeProto::kOutput, output);
    node.add_string(formats::NodeProto::kOpType, op_type);
    node.add_string(formats::NodeProto::kDomain, domain);
    for (const auto& [name, value] : attributes) {
      Writer attribute(node, formats::NodeProto::kAttribute);
      attribute.add_string(formats::AttributeProto::kName, name);
      attribute.add_int64(formats::AttributeProto::kInt, value);
    }
    return *this;
  }

  /// A node whose attributes are the graphs of other writers.
  ModelWriter& node_with_bodies(const std::string& op_type, const std::vector<std::string>& inputs,
                                const std::string& output,
                                const std::map<std::string, ModelWriter>& bodies) {
    Writer graph(graph_);
    Writer node(graph, formats::GraphProto::kNode);
    for (const std::string& input : inputs) node.add_string(formats::NodeProto::kInput, input);
    node.add_string(formats::NodeProto::kOutput, output);
    node.add_string(formats::NodeProto::kOpType, op_type);
    for (const auto& [name, body] : bodies) {
      Writer attribute(node, formats::NodeProto::kAttribute);
      attribute.add_string(formats::AttributeProto::kName, name);
      attribute.add_message(formats::AttributeProto::kGraph, body.graph_);
    }
    return *this;
  }

  /// Imports the first version of another domain.
  ModelWriter& opset(const std::string& name) {
    Writer model(imports_);
    Writer entry(model, formats::ModelProto::kOpsetImport);
    entry.add_string(formats::OperatorSetIdProto::kDomain, name);
    entry.add_int64(formats::OperatorSetIdProto::kVersion, 1);
    return *this;
  }

  ModelWriter& output(const std::string& name) {
    Writer graph(graph_);
    Writer(graph, formats::GraphProto::kOutput).add_string(formats::ValueInfoProto::kName, name);
    return *this;
  }

  ModelWriter& typed_output(const std::string& name, ElementType element) {
    Writer graph(graph_);
    Writer info(graph, formats::GraphProto::kOutput);
    info.add_string(formats::ValueInfoProto::kName, name);
    info.add_message(formats::ValueInfoProto::kType, type_of(element, {}));
    return *this;
  }

  [[nodiscard]] std::string serialize() const {
    std::string bytes = imports_;
    Writer model(bytes);
    model.add_int64(formats::ModelProto::kIrVersion, 8);
    model.add_message(formats::ModelProto::kGraph, graph_);
    Writer(model, formats::ModelProto::kOpsetImport)
        .add_int64(formats::OperatorSetIdProto::kVersion, 17);
    return bytes;
  }

 private:
  using Writer = protozero::pbf_writer;
  static constexpr auto kFloat32 = static_cast<std::int32_t>(ElementType::Float32);

  static std::string type_of(ElementType element, std::span<const Container> containers) {
    using formats::TypeProto;
    std::string bytes;
    Writer type(bytes);
    if (containers.empty()) {
      Writer(type, TypeProto::kTensor)
          .add_int32(formats::TensorTypeProto::kElementType, static_cast<std::int32_t>(element));
      return bytes;
    }

    const auto [kind, key_type] = containers.front();
    if (kind == Container::Kind::Sparse) {
      Writer(type, TypeProto::kSparseTensor)
          .add_int32(formats::TensorTypeProto::kElementType, static_cast<std::int32_t>(element));
      return bytes;
    }

    const std::string held = type_of(element, containers.subspan(1));
    if (kind == Container::Kind::Map) {
      Writer map(type, TypeProto::kMap);
      map.add_int32(formats::MapTypeProto::kKeyType, static_cast<std::int32_t>(key_type));
      map.add_message(formats::MapTypeProto::kValueType, held);
    } else {
      Writer(type, kind == Container::Kind::Sequence ? TypeProto::kSequence : TypeProto::kOptional)
          .add_message(formats::HolderTypeProto::kHeldType, held);
    }
    return bytes;
  }

  std::string graph_;
  std::string imports_;
};

inline std::span<const std::byte> bytes_of(const std::string& text) {
  return std::as_bytes(std::span(text));
}

}  // namespace redshank
