#include "formats/onnx_node.h"

#include <optional>

#include "formats/onnx_fields.h"
#include "formats/onnx_sparse.h"
#include "formats/onnx_tensor.h"
#include "formats/onnx_types.h"
#include "formats/protobuf.h"
#include "value/tensor.h"

namespace redshank::formats {
namespace {

using Type = AttributeProto::Type;

/// An AttributeProto. Writers may leave out a field that holds its default, so `type` decides.
struct Fields {
  std::string_view name;
  Type type = Type::Undefined;
  float real = 0;
  Index integer = 0;
  std::string_view string;
  std::string_view message;  // a tensor, a graph or a type
  Floats reals;
  Integers integers;
  Strings strings;
};

/// Reads the current field if it is a value, and returns its type.
Type read_value(Message& message, Fields& fields) {
  switch (message.tag_and_type()) {
    case fixed32_field(AttributeProto::kFloat):
      fields.real = message.get_float();
      return Type::Float;
    case varint_field(AttributeProto::kInt): fields.integer = message.get_int64(); return Type::Int;
    case bytes_field(AttributeProto::kString):
      fields.string = get_bytes(message);
      return Type::String;
    case bytes_field(AttributeProto::kTensor):
      fields.message = get_bytes(message);
      return Type::Tensor;
    case bytes_field(AttributeProto::kGraph):
      fields.message = get_bytes(message);
      return Type::Graph;
    case bytes_field(AttributeProto::kSparseTensor):
      fields.message = get_bytes(message);
      return Type::SparseTensor;
    case bytes_field(AttributeProto::kTypeProto):
      fields.message = get_bytes(message);
      return Type::TypeProto;
    case fixed32_field(AttributeProto::kFloats):
      fields.reals.push_back(message.get_float());
      return Type::Floats;
    case bytes_field(AttributeProto::kFloats):
      for (const float real : message.get_packed_float()) fields.reals.push_back(real);
      return Type::Floats;
    case varint_field(AttributeProto::kInts):
    case bytes_field(AttributeProto::kInts):
      append_integers(message, fields.integers);
      return Type::Ints;
    case bytes_field(AttributeProto::kStrings):
      fields.strings.push_back(message.get_string());
      return Type::Strings;
    default: message.skip(); return Type::Undefined;
  }
}

Fields read_fields(std::string_view bytes, const StoredNode& owner) {
  Fields fields;
  SmallVector<Type> present;
  for (Message message = message_in(bytes); message.next();) {
    if (message.tag_and_type() == bytes_field(AttributeProto::kName)) {
      fields.name = get_bytes(message);
    } else if (message.tag_and_type() == varint_field(AttributeProto::kType)) {
      fields.type = static_cast<Type>(message.get_enum());
    } else if (message.tag_and_type() == bytes_field(AttributeProto::kReference)) {
      if (const std::string_view target = get_bytes(message); !target.empty()) {
        fail(ErrorCode::InvalidGraph, "{} refers to the attribute '{}' outside a function's nodes.",
             owner.label(), target);
      }
    } else if (const Type type = read_value(message, fields); type != Type::Undefined) {
      if (!present.contains(type)) present.push_back(type);
    }
  }

  // The first version of the format had no `type`.
  if (fields.type == Type::Undefined && !present.empty()) fields.type = present.back();
  if (fields.type == Type::Undefined) {
    fail(ErrorCode::InvalidGraph, "{} has an attribute '{}' with no value.", owner.label(),
         fields.name);
  }
  if (!present.empty() && !present.contains(fields.type)) {
    fail(ErrorCode::InvalidGraph, "{} has an attribute '{}' whose value is not of its stated type.",
         owner.label(), fields.name);
  }
  return fields;
}

std::optional<Attribute> value_of(Fields& fields, Source& source, Ownership ownership) {
  switch (fields.type) {
    case Type::Float: return fields.real;
    case Type::Int: return fields.integer;
    case Type::String: return std::string(fields.string);
    case Type::Floats: return std::move(fields.reals);
    case Type::Ints: return std::move(fields.integers);
    case Type::Strings: return std::move(fields.strings);
    case Type::SparseTensor: return read_sparse_tensor(fields.message, source).value;
    case Type::TypeProto: return read_type(fields.message, fields.name);
    case Type::Tensor: return read_tensor(fields.message, source, ownership).value;
    case Type::Graph: return Body();
    default: return std::nullopt;
  }
}

void add_attribute(std::string_view bytes, const Frame& frame, StoredNode& owner) {
  const std::string_view target =
      frame.function != nullptr ? find_bytes(bytes, AttributeProto::kReference) : "";
  if (target.empty()) {
    owner.attributes.push_back({bytes, &frame});
  } else if (const auto found = frame.arguments.find(target); found != frame.arguments.end()) {
    owner.attributes.push_back(found->second);
    owner.attributes.back().new_name = find_bytes(bytes, AttributeProto::kName);
  }
}

[[noreturn]] void fail_repeated(const StoredNode& owner, std::string_view name) {
  fail(ErrorCode::InvalidGraph, "{} has two attributes called '{}'.", owner.label(), name);
}

/// The tensor that one of Constant's attributes stands for, if it has the type that its name says.
Tensor tensor_from(std::string_view name, const Attribute& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value);
      tensor != nullptr && (name == "value" || name == "sparse_value")) {
    return *tensor;
  }
  if (const auto* real = std::get_if<float>(&value); real != nullptr && name == "value_float") {
    return scalar_of(*real);
  }
  if (const auto* integer = std::get_if<Index>(&value); integer != nullptr && name == "value_int") {
    return scalar_of(*integer);
  }
  if (const auto* reals = std::get_if<Floats>(&value); reals != nullptr && name == "value_floats") {
    return tensor_of<float>(Extents{std::ssize(*reals)}, *reals);
  }
  if (const auto* list = std::get_if<Integers>(&value); list != nullptr && name == "value_ints") {
    return vector_of(*list);
  }
  if (const auto* string = std::get_if<std::string>(&value);
      string != nullptr && name == "value_string") {
    return scalar_of<std::string_view>(*string);
  }
  if (const auto* list = std::get_if<Strings>(&value); list != nullptr && name == "value_strings") {
    return Tensor::of_strings(Extents{std::ssize(*list)},
                              std::vector<std::string_view>(list->begin(), list->end()));
  }
  return {};
}

}  // namespace

std::string StoredNode::label() const {
  if (!node.name.empty() || outputs.empty()) return node.label();
  return text("{} (making '{}')", node.op_type, outputs[0]);
}

StoredNode read_node(std::string_view bytes, const Frame& frame) {
  StoredNode stored{.node = {.op_type = {}}};
  Node& node = stored.node;
  for (Message message = message_in(bytes); message.next();) {
    switch (message.tag_and_type()) {
      case bytes_field(NodeProto::kInput): stored.inputs.push_back(get_bytes(message)); break;
      case bytes_field(NodeProto::kOutput): stored.outputs.push_back(get_bytes(message)); break;
      case bytes_field(NodeProto::kName): node.name = get_bytes(message); break;
      case bytes_field(NodeProto::kOpType): node.op_type = get_bytes(message); break;
      case bytes_field(NodeProto::kDomain):
        node.domain = canonical_domain(get_bytes(message));
        break;
      case bytes_field(NodeProto::kOverload): stored.overload = get_bytes(message); break;
      case bytes_field(NodeProto::kAttribute):
        add_attribute(get_bytes(message), frame, stored);
        break;
      default: message.skip();
    }
  }

  if (node.op_type.empty())
    fail(ErrorCode::InvalidGraph, "The node '{}' has no operator.", node.name);
  while (!stored.inputs.empty() && stored.inputs.back().empty()) stored.inputs.pop_back();
  if (frame.function != nullptr && !node.name.empty()) node.name = frame.name + '/' + node.name;
  node.opset = frame.opset_of(node.domain);
  return stored;
}

void read_attributes(StoredNode& stored, Source& source, Ownership constants) {
  // Operators keep their attributes after the file has gone.
  const Ownership ownership = stored.node.is("Constant") ? constants : Ownership::Copy;
  Attributes& attributes = stored.node.attributes;

  for (const StoredAttribute& attribute : stored.attributes) {
    Fields fields = read_fields(attribute.bytes, stored);
    const std::string_view name = attribute.new_name.empty() ? fields.name : attribute.new_name;
    if (attributes.has(name)) fail_repeated(stored, name);
    if (fields.type == Type::Graph)
      stored.bodies.push_back({name, fields.message, attribute.frame});
    if (std::optional<Attribute> value = value_of(fields, source, ownership)) {
      attributes.set(std::string(name), std::move(*value));
    }
  }

  // Every body takes the captures of them all, at a cost that is quadratic.
  if (constexpr std::size_t kMostBodies = 16; stored.bodies.size() > kMostBodies) {
    fail(ErrorCode::InvalidGraph, "{} has more than {} subgraphs.", stored.label(), kMostBodies);
  }
}

void bind_arguments(const StoredNode& call, Frame& frame) {
  for (const StoredAttribute& attribute : call.attributes) {
    const std::string_view name = attribute.new_name.empty()
                                      ? find_bytes(attribute.bytes, AttributeProto::kName)
                                      : attribute.new_name;
    if (!frame.arguments.try_emplace(name, attribute).second) fail_repeated(call, name);
  }
  for (const std::string_view bytes : frame.function->defaults) {
    frame.arguments.try_emplace(find_bytes(bytes, AttributeProto::kName),
                                StoredAttribute{bytes, &frame});
  }
}

Tensor constant_value(const StoredNode& constant) {
  if (!constant.inputs.empty() || constant.outputs.size() != 1) {
    fail(ErrorCode::InvalidGraph, "{} must have no inputs and one output.", constant.label());
  }

  const Attributes& attributes = constant.node.attributes;
  if (attributes.entries().size() == 1) {
    const auto& [name, value] = *attributes.entries().begin();
    if (Tensor tensor = tensor_from(name, value)) return tensor;
  }
  fail(ErrorCode::InvalidGraph, "{} must have one attribute, which gives its value.",
       constant.label());
}

}  // namespace redshank::formats
