#include "formats/tensorflow/graph_def.h"

#include <cstring>
#include <utility>

#include "formats/plain_tensor.h"
#include "formats/protobuf.h"
#include "formats/tensorflow/reader.h"

namespace redshank::formats::tensorflow {
namespace {

using protozero::pbf_wire_type;

// The numbers of the fields that are read.
struct GraphFields {
  static constexpr std::uint32_t kNode = 1, kVersions = 4, kProducer = 1;
};
struct NodeFields {
  static constexpr std::uint32_t kName = 1, kOp = 2, kInput = 3, kAttr = 5;
};
struct ValueFields {
  static constexpr std::uint32_t kList = 1, kS = 2, kI = 3, kF = 4, kB = 5, kType = 6, kShape = 7,
                                 kTensor = 8;
};
struct ShapeFields {
  static constexpr std::uint32_t kDim = 2, kUnknownRank = 3, kSize = 1;
};
struct TensorFields {
  static constexpr std::uint32_t kType = 1, kShape = 2, kContent = 4;
};

struct DataType {
  Index number;
  ElementType type;
  TypedField values;  // the field of a TensorProto that lists its elements
};

constexpr TypedField kIntVal{7, pbf_wire_type::varint};
constexpr TypedField kHalfVal{13, pbf_wire_type::varint};

constexpr DataType kDataTypes[] = {
    {1, ElementType::Float32, {5, pbf_wire_type::fixed32}},
    {2, ElementType::Float64, {6, pbf_wire_type::fixed64}},
    {3, ElementType::Int32, kIntVal},
    {4, ElementType::UInt8, kIntVal},
    {5, ElementType::Int16, kIntVal},
    {6, ElementType::Int8, kIntVal},
    {9, ElementType::Int64, {10, pbf_wire_type::varint}},
    {10, ElementType::Bool, {11, pbf_wire_type::varint}},
    {12, ElementType::UInt8, kIntVal},  // quint8
    {14, ElementType::BFloat16, kHalfVal},
    {17, ElementType::UInt16, kIntVal},
    {19, ElementType::Float16, kHalfVal},
    {22, ElementType::UInt32, {16, pbf_wire_type::varint}},
    {23, ElementType::UInt64, {17, pbf_wire_type::varint}},
};

const DataType& data_type(Index number) {
  constexpr Index kString = 7;
  for (const DataType& known : kDataTypes) {
    if (known.number == number) return known;
  }
  fail(ErrorCode::NotImplemented, "has elements of {}.",
       number == kString ? "strings" : text("TensorFlow's type {}", number));
}

/// So that a product of two cannot overflow.
Index checked_integer(std::string_view attribute, Index value) {
  if (!std::in_range<std::int32_t>(value))
    fail(ErrorCode::InvalidGraph, "has {} for '{}'.", value, attribute);
  return value;
}

Integers sizes_in(std::string_view shape) {
  Integers sizes;
  for (const std::string_view dim : find_all(shape, ShapeFields::kDim))
    sizes.push_back(find_integer(dim, ShapeFields::kSize));
  return sizes;
}

/// A list may stop early, and its last element then stands for the rest. An empty one is of zeros.
Tensor from_list(std::string_view tensor, const DataType& stored, const Integers& shape,
                 Index count) {
  std::vector<std::uint64_t> values;
  for_each_element(tensor, stored.values, [&](std::uint64_t bits) {
    values.push_back(stored.type == ElementType::Bool && bits != 0 ? 1 : bits);
  });
  if (std::ssize(values) > count)
    fail(ErrorCode::InvalidGraph, "It has {} elements for the shape {}.", values.size(),
         to_string(shape));
  if (values.empty()) values.push_back(0);

  Tensor elements =
      Tensor::allocate(stored.type, values.size() == 1 && count > 1 ? Integers() : shape);
  const std::size_t size = size_of(stored.type);
  for (Index i = 0; i < elements.size(); ++i)
    std::memcpy(static_cast<std::byte*>(elements.data()) + i * size,
                &values[std::min(i, std::ssize(values) - 1)], size);
  return elements;
}

}  // namespace

NodeDef::NodeDef(std::string_view bytes) {
  for (Message message = message_in(bytes); message.next();) {
    switch (message.tag_and_type()) {
      case bytes_field(NodeFields::kName): name = get_bytes(message); break;
      case bytes_field(NodeFields::kOp): op = get_bytes(message); break;
      case bytes_field(NodeFields::kInput): inputs.push_back(get_bytes(message)); break;
      case bytes_field(NodeFields::kAttr): attributes_.insert(get_entry(message)); break;
      default: message.skip();
    }
  }
}

std::optional<std::string_view> NodeDef::find(std::string_view attribute) const {
  const auto found = attributes_.find(attribute);
  return found != attributes_.end() ? std::optional(found->second) : std::nullopt;
}

Index NodeDef::integer(std::string_view attribute, Index fallback) const {
  const auto value = find(attribute);
  return value ? checked_integer(attribute, find_integer(*value, ValueFields::kI)) : fallback;
}

float NodeDef::real(std::string_view attribute, float fallback) const {
  const auto value = find(attribute);
  if (!value) return fallback;
  Message message = message_in(*value);
  return message.next(ValueFields::kF, pbf_wire_type::fixed32) ? message.get_float() : 0;
}

bool NodeDef::flag(std::string_view attribute, bool fallback) const {
  const auto value = find(attribute);
  return value ? find_integer(*value, ValueFields::kB) != 0 : fallback;
}

std::string_view NodeDef::word(std::string_view attribute, std::string_view fallback) const {
  const auto value = find(attribute);
  return value ? find_bytes(*value, ValueFields::kS) : fallback;
}

Integers NodeDef::integers(std::string_view attribute) const {
  Integers values;
  for_each_element(find_bytes(find(attribute).value_or(""), ValueFields::kList),
                   {ValueFields::kI, pbf_wire_type::varint}, [&](std::uint64_t bits) {
                     values.push_back(checked_integer(attribute, static_cast<Index>(bits)));
                   });
  return values;
}

ElementType NodeDef::type(std::string_view attribute, ElementType fallback) const {
  if (const auto value = find(attribute))
    return data_type(find_integer(*value, ValueFields::kType)).type;
  if (fallback == ElementType::Undefined)
    fail(ErrorCode::InvalidGraph, "needs the attribute '{}'.", attribute);
  return fallback;
}

std::optional<Integers> NodeDef::shape(std::string_view attribute) const {
  const auto value = find(attribute);
  if (!value) return std::nullopt;
  const std::string_view stored = find_bytes(*value, ValueFields::kShape);
  return find_integer(stored, ShapeFields::kUnknownRank) != 0 ? std::nullopt
                                                              : std::optional(sizes_in(stored));
}

NodeDef::StoredTensor NodeDef::tensor(std::string_view attribute,
                                      const Ref<Storage>& storage) const {
  const std::string_view bytes = find_bytes(find(attribute).value_or(""), ValueFields::kTensor);
  const DataType& stored = data_type(find_integer(bytes, TensorFields::kType));
  const Integers sizes = sizes_in(find_bytes(bytes, TensorFields::kShape));
  const std::string_view content = find_bytes(bytes, TensorFields::kContent);
  try {
    const Index count = count_elements(name, stored.type, sizes);
    if (!content.empty())
      return {sizes, plain_tensor(name, stored.type, sizes, {storage, content})};
    return {sizes, from_list(bytes, stored, sizes, count)};
  } catch (const Error& error) {
    fail(error.code(), "is damaged. {}", error.what());
  }
}

GraphDef::GraphDef(std::string_view bytes)
    : producer_version(
          find_integer(find_bytes(bytes, GraphFields::kVersions), GraphFields::kProducer)) {
  for (const std::string_view node : find_all(bytes, GraphFields::kNode)) nodes.emplace_back(node);
}

/// A graph starts with a node, and that with its name and then its operation. An ONNX file starts
/// with a number.
bool is_graph(std::string_view bytes) try {
  if (!bytes.starts_with(static_cast<char>(bytes_field(GraphFields::kNode)))) return false;

  // The node's length is skipped, since the file may have been cut short within it.
  const char* node = bytes.data() + 1;
  protozero::skip_varint(&node, bytes.data() + bytes.size());
  Message message = message_in(bytes.substr(node - bytes.data()));
  for (const std::uint32_t field : {NodeFields::kName, NodeFields::kOp}) {
    if (!message.next() || message.tag_and_type() != bytes_field(field)) return false;
    message.skip();
  }
  return true;
} catch (const protozero::exception&) {
  return false;
}

}  // namespace redshank::formats::tensorflow
