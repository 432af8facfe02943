#include "formats/onnx_types.h"

#include <algorithm>
#include <cctype>

#include "base/element_types.h"
#include "formats/onnx_fields.h"
#include "formats/plain_tensor.h"
#include "formats/protobuf.h"

namespace redshank::formats {
namespace {

Dimension read_dimension(Message message) {
  Dimension dimension;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint_field(DimensionProto::kValue): dimension = {.size = message.get_int64()}; break;
      case bytes_field(DimensionProto::kParam): dimension = {.name = message.get_string()}; break;
      default: message.skip();
    }
  }

  // Some exporters write -1 for a size that may vary. A declared 0 means 0, as in ONNX Runtime.
  if (dimension.size < 0) dimension.size.reset();
  return dimension;
}

std::vector<Dimension> read_shape(Message message) {
  std::vector<Dimension> shape;
  while (message.next(TensorShapeProto::kDim, protozero::pbf_wire_type::length_delimited)) {
    shape.push_back(read_dimension(message.get_message()));
  }
  return shape;
}

void read_tensor_type(Message message, ValueInfo& info) {
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint_field(TensorTypeProto::kElementType):
        info.type = to_element_type(message.get_int32(), info.name);
        break;
      case bytes_field(TensorTypeProto::kShape):
        info.shape = read_shape(message.get_message());
        check_rank(info.name, info.shape->size());
        break;
      default: message.skip();
    }
  }
}

[[noreturn]] void refuse(std::string_view kind, std::string_view name) {
  fail(ErrorCode::NotImplemented, "Redshank does not support {}, which '{}' needs.", kind, name);
}

ElementType read_key_type(std::string_view map, std::string_view name) {
  const ElementType type =
      to_element_type(static_cast<std::int32_t>(find_integer(map, MapTypeProto::kKeyType)), name);
  if (!kIntegers.contains(type) && type != ElementType::String) {
    fail(ErrorCode::InvalidGraph, "The keys of '{}' must be integers or strings, not {}.", name,
         to_string(type));
  }
  return type;
}

/// Adds the outermost level of a TypeProto to `info`, and returns the type within that, if any.
std::string_view read_level(std::string_view bytes, ValueInfo& info) {
  const auto open = [&](Container container) {
    constexpr std::size_t kDeepest = 16;
    if (info.containers.size() == kDeepest) refuse("containers nested so deeply", info.name);
    if (!info.containers.empty() && info.containers.back().kind == Container::Kind::Map) {
      refuse("maps of containers", info.name);
    }
    info.containers.push_back(container);
  };

  for (Message type = message_in(bytes); type.next();) {
    switch (type.tag_and_type()) {
      case bytes_field(TypeProto::kTensor): read_tensor_type(type.get_message(), info); return {};
      case bytes_field(TypeProto::kSequence):
        open({Container::Kind::Sequence});
        return find_bytes(get_bytes(type), HolderTypeProto::kHeldType);
      case bytes_field(TypeProto::kOptional):
        open({Container::Kind::Optional});
        return find_bytes(get_bytes(type), HolderTypeProto::kHeldType);
      case bytes_field(TypeProto::kMap): {
        const std::string_view map = get_bytes(type);
        open({Container::Kind::Map, read_key_type(map, info.name)});
        return find_bytes(map, MapTypeProto::kValueType);
      }
      case bytes_field(TypeProto::kOpaque): refuse("opaque values", info.name);
      case bytes_field(TypeProto::kSparseTensor):
        open({Container::Kind::Sparse});
        read_tensor_type(type.get_message(), info);
        return {};
      default: type.skip();
    }
  }
  return {};
}

ValueInfo describe(std::string_view type, std::string_view name) {
  ValueInfo info{.name = std::string(name)};
  while (!type.empty()) type = read_level(type, info);
  return info;
}

/// What each axis stands for, if a ValueInfoProto declares a tensor.
std::vector<std::string> read_axis_denotations(std::string_view bytes) {
  const std::string_view tensor =
      find_bytes(find_bytes(bytes, ValueInfoProto::kType), TypeProto::kTensor);
  std::vector<std::string> denotations;
  for (const std::string_view axis :
       find_all(find_bytes(tensor, TensorTypeProto::kShape), TensorShapeProto::kDim)) {
    denotations.emplace_back(find_bytes(axis, DimensionProto::kDenotation));
  }
  return denotations;
}

/// The size that the caller gives to an axis, if any.
std::optional<std::int64_t> size_given(const Dimension& dimension, std::string_view denotation,
                                       const Amendments& amendments) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  for (const auto& [wanted, size] : amendments.sizes_by_denotation) {
    if (!denotation.empty() && std::ranges::equal(wanted, denotation, {}, lower, lower))
      return size;
  }
  const auto named = amendments.sizes_by_name.find(dimension.name);
  if (dimension.name.empty() || named == amendments.sizes_by_name.end()) return std::nullopt;
  return named->second;
}

}  // namespace

ElementType to_element_type(std::int32_t data_type, std::string_view name) {
  const auto type = static_cast<ElementType>(data_type);
  if (type != ElementType::Undefined && !kAllTypes.contains(type)) {
    refuse(text("the element type {}", data_type), name);
  }
  return type;
}

ValueInfo read_declaration(std::string_view bytes) {
  return describe(find_bytes(bytes, ValueInfoProto::kType),
                  find_bytes(bytes, ValueInfoProto::kName));
}

ValueInfo read_input_declaration(std::string_view bytes, const Amendments& amendments) {
  ValueInfo info = read_declaration(bytes);
  if (!info.shape || !info.containers.empty()) return info;

  const std::vector<std::string> axes = read_axis_denotations(bytes);
  for (std::size_t axis = 0; axis < std::min(axes.size(), info.shape->size()); ++axis) {
    Dimension& dimension = (*info.shape)[axis];
    const std::optional<std::int64_t> size = size_given(dimension, axes[axis], amendments);
    if (!size) continue;
    if (dimension.size && *dimension.size != *size) {
      fail(ErrorCode::InvalidArgument,
           "Axis {} of input '{}' is {}, and cannot be overridden with {}.", axis, info.name,
           *dimension.size, *size);
    }
    dimension = {.size = size};
  }
  return info;
}

std::string_view read_denotation(std::string_view bytes) {
  return find_bytes(find_bytes(bytes, ValueInfoProto::kType), TypeProto::kDenotation);
}

Declaration read_whole_declaration(std::string_view bytes) {
  return {read_declaration(bytes), std::string(read_denotation(bytes)),
          read_axis_denotations(bytes)};
}

std::optional<Shape> shape_of(const ValueInfo& info) {
  if (!info.shape) return std::nullopt;
  Shape shape;
  for (const Dimension& dimension : *info.shape) {
    shape.push_back(dimension.size ? Dim(*dimension.size) : Dim::unknown());
  }
  return shape;
}

std::optional<Shape> checked_shape(const ValueInfo& input) {
  // ONNX Runtime lets a declared scalar have any shape, and programs do feed it one of shape (1).
  return input.shape && !input.shape->empty() ? shape_of(input) : std::nullopt;
}

ValueType read_type(std::string_view bytes, std::string_view name) {
  ValueInfo info = describe(bytes, name);
  return {info.type, std::move(info.containers)};
}

}  // namespace redshank::formats
