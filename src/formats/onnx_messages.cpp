#include "formats/onnx_messages.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/crew.h"
#include "compute/copy.h"
#include "formats/onnx_fields.h"
#include "value/tensor.h"

namespace redshank::formats {
namespace {

Rope holding(std::uint32_t field, Rope contents) {
  Rope holder;
  holder.message(field, std::move(contents));
  return holder;
}

Tensor dense_copy(const Tensor& tensor) {
  Crew crew(1);
  return compute::dense_copy(tensor, crew);
}

/// A TensorProto, but for its elements.
Rope encode_header(std::string_view name, const Tensor& tensor) {
  Rope header;
  for (const Index extent : tensor.shape()) header.integer(TensorProto::kDims, extent);
  header.integer(TensorProto::kDataType, static_cast<Index>(tensor.type()));
  if (!name.empty()) header.string(TensorProto::kName, name);
  return header;
}

Rope encode_shape(std::span<const Dimension> shape, std::span<const std::string> denotations) {
  Rope axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto& [size, name] = shape[axis];
    Rope dimension;
    if (size) {
      dimension.integer(DimensionProto::kValue, *size);
    } else if (!name.empty()) {
      dimension.string(DimensionProto::kParam, name);
    }
    if (axis < denotations.size() && !denotations[axis].empty()) {
      dimension.string(DimensionProto::kDenotation, denotations[axis]);
    }
    axes.message(TensorShapeProto::kDim, std::move(dimension));
  }
  return axes;
}

Rope encode_type(const Declaration& declaration) {
  const ValueInfo& info = declaration.info;
  Rope tensor;
  tensor.integer(TensorTypeProto::kElementType, static_cast<Index>(info.type));
  if (info.shape) {
    tensor.message(TensorTypeProto::kShape,
                   encode_shape(*info.shape, declaration.axis_denotations));
  }

  Rope type = holding(TypeProto::kTensor, tensor);
  for (const Container& container : info.containers | std::views::reverse) {
    switch (container.kind) {
      case Container::Kind::Sparse: type = holding(TypeProto::kSparseTensor, tensor); break;
      case Container::Kind::Sequence:
        type = holding(TypeProto::kSequence, holding(HolderTypeProto::kHeldType, type));
        break;
      case Container::Kind::Optional:
        type = holding(TypeProto::kOptional, holding(HolderTypeProto::kHeldType, type));
        break;
      case Container::Kind::Map:
        type = holding(TypeProto::kMap,
                       Rope()
                           .integer(MapTypeProto::kKeyType, static_cast<Index>(container.key_type))
                           .message(MapTypeProto::kValueType, type));
    }
  }
  if (!declaration.denotation.empty()) type.string(TypeProto::kDenotation, declaration.denotation);
  return type;
}

/// Adds a value to an AttributeProto, and returns its type.
struct AddValue {
  using Type = AttributeProto::Type;

  Rope& attribute;
  Rope& graph;

  Type operator()(Index integer) const {
    attribute.integer(AttributeProto::kInt, integer);
    return Type::Int;
  }
  Type operator()(float real) const {
    attribute.real(AttributeProto::kFloat, real);
    return Type::Float;
  }
  Type operator()(const std::string& string) const {
    attribute.string(AttributeProto::kString, string);
    return Type::String;
  }
  Type operator()(const Tensor& tensor) const {
    attribute.message(AttributeProto::kTensor, encode_tensor({}, tensor));
    return Type::Tensor;
  }
  Type operator()(const Integers& list) const {
    for (const Index integer : list) attribute.integer(AttributeProto::kInts, integer);
    return Type::Ints;
  }
  Type operator()(const Floats& list) const {
    for (const float real : list) attribute.real(AttributeProto::kFloats, real);
    return Type::Floats;
  }
  Type operator()(const Strings& list) const {
    for (const std::string& string : list) attribute.string(AttributeProto::kStrings, string);
    return Type::Strings;
  }
  Type operator()(const Body& /*body*/) const {
    attribute.message(AttributeProto::kGraph, std::move(graph));
    return Type::Graph;
  }
  Type operator()(const ValueType& type) const {
    const ValueInfo info{.name = {}, .type = type.element, .containers = type.containers};
    attribute.message(AttributeProto::kTypeProto, encode_type({info}));
    return Type::TypeProto;
  }
  Type operator()(const std::vector<Dim>& /*dims*/) const {
    fail(ErrorCode::InvalidGraph, "ONNX has no attribute that holds symbolic sizes.");
  }
};

}  // namespace

Rope encode_entry(std::string_view key, std::string_view value) {
  return Rope().string(1, key).string(2, value);
}

Rope encode_tensor(std::string_view name, const Tensor& tensor) {
  Rope message = encode_header(name, tensor);
  if (tensor.type() == ElementType::String) {
    const Tensor dense = dense_copy(tensor);
    for (const std::string_view string : dense.elements<std::string_view>()) {
      message.string(TensorProto::kStringData, string);
    }
  } else {
    Rope elements;
    elements.add_elements(tensor);
    message.message(TensorProto::kRawData, std::move(elements));
  }
  return message;
}

Rope encode_external_tensor(std::string_view name, const Tensor& tensor, std::string_view location,
                            std::size_t offset) {
  return encode_header(name, tensor)
      .message(TensorProto::kExternalData, encode_entry("location", location))
      .message(TensorProto::kExternalData, encode_entry("offset", text("{}", offset)))
      .message(TensorProto::kExternalData, encode_entry("length", text("{}", stored_size(tensor))))
      .integer(TensorProto::kDataLocation, 1);
}

Rope encode_sparse_tensor(std::string_view name, const Tensor& tensor) {
  const Tensor dense = tensor.is_dense() ? tensor : dense_copy(tensor);
  const std::size_t size = size_of(dense.type());
  const auto element_at = [&](Index position) {
    return std::span(static_cast<const std::byte*>(dense.data()) + position * size, size);
  };

  Integers positions;
  for (const Index position : std::views::iota(Index{0}, dense.size())) {
    if (std::ranges::any_of(element_at(position), std::to_integer<bool>))
      positions.push_back(position);
  }
  const Tensor values = Tensor::allocate(dense.type(), Extents{std::ssize(positions)});
  auto* next = static_cast<std::byte*>(values.data());
  for (const Index position : positions) next = std::ranges::copy(element_at(position), next).out;

  Rope message;
  message.message(SparseTensorProto::kValues, encode_tensor(name, values));
  message.message(SparseTensorProto::kIndices, encode_tensor({}, vector_of(positions)));
  for (const Index extent : dense.shape()) message.integer(SparseTensorProto::kDims, extent);
  return message;
}

Rope encode_declaration(std::string_view name, const Declaration& declaration) {
  Rope message;
  message.string(ValueInfoProto::kName, name);
  if (declaration.info.type != ElementType::Undefined) {
    message.message(ValueInfoProto::kType, encode_type(declaration));
  }
  return message;
}

Rope encode_attribute(std::string_view name, const Attribute& value, Rope graph) {
  Rope attribute;
  attribute.string(AttributeProto::kName, name);
  const AttributeProto::Type type = std::visit(AddValue{attribute, graph}, value);
  attribute.integer(AttributeProto::kType, static_cast<Index>(type));
  return attribute;
}

}  // namespace redshank::formats
