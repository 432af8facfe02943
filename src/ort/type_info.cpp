#include "ort/type_info.h"

#include <algorithm>
#include <array>

#include "ort/elements.h"
#include "ort/served.h"
#include "ort/value.h"

namespace redshank::ort {
namespace {

using Kind = Container::Kind;

/// Throws unless the value is a tensor. A sparse one is described as though it were dense.
OrtTensorTypeAndShapeInfo describe(const OrtValue& value) {
  if (!value.held.is_sparse_tensor()) return describe_tensor(value.tensor());
  const Tensor::Sizes shape = value.held.sparse_tensor().shape();
  return {to_number(value.stored().type()), true, {shape.begin(), shape.end()}};
}

/// The type of a sequence or a map. An empty sequence does not know its type of element.
OrtTypeInfo describe_container(Value value) {
  std::vector<Container> containers;
  while (value.is_sequence()) {
    containers.push_back({Kind::Sequence});
    const std::span<const Value> items = value.sequence().items();
    value = items.empty() ? Value() : items.front();
  }
  if (value.is_map()) {
    containers.push_back({Kind::Map, value.map().keys().type()});
    value = value.map().values();
  }
  return {containers, {.type = to_number(value ? value.tensor().type() : ElementType::Undefined)}};
}

/// The type, if its outermost container is of that kind, and otherwise null.
const OrtTypeInfo* cast(const OrtTypeInfo& info, Kind kind) {
  return !info.containers.empty() && info.containers.front().kind == kind ? &info : nullptr;
}

/// The type of what the outermost container holds.
template <typename View>
OrtTypeInfo* type_within(const View& view) {
  const auto& info = static_cast<const OrtTypeInfo&>(view);
  return new OrtTypeInfo(std::span(info.containers).subspan(1), info.tensor);
}

}  // namespace

OrtTensorTypeAndShapeInfo describe_tensor(const Tensor& tensor) {
  return {to_number(tensor.type()), true, {tensor.shape().begin(), tensor.shape().end()}};
}

OrtTypeInfo::OrtTypeInfo(std::span<const Container> around, OrtTensorTypeAndShapeInfo within)
    : containers(around.begin(), around.end()), tensor(std::move(within)) {}

OrtTypeInfo::OrtTypeInfo(const ValueInfo& declared, std::string_view meaning)
    : containers(declared.containers),
      tensor{to_number(declared.type), declared.shape.has_value()},
      denotation(meaning) {
  if (!declared.shape) return;
  for (const Dimension& dimension : *declared.shape) {
    tensor.sizes.push_back(dimension.size.value_or(-1));
    tensor.names.push_back(dimension.name);
  }
}

void GetValueType(const OrtValue& value, ONNXType& out) {
  out = ONNX_TYPE_UNKNOWN;
  if (value.held.is_tensor()) out = ONNX_TYPE_TENSOR;
  if (value.held.is_sparse_tensor()) out = ONNX_TYPE_SPARSETENSOR;
  if (value.held.is_sequence()) out = ONNX_TYPE_SEQUENCE;
  if (value.held.is_map()) out = ONNX_TYPE_MAP;
}

/// An optional that holds nothing has no type.
void GetTypeInfo(const OrtValue& value, OrtTypeInfo*& out) {
  if (value.held.is_tensor()) {
    out = new OrtTypeInfo(std::span<const Container>(), describe(value));
  } else if (value.held.is_sparse_tensor()) {
    out = new OrtTypeInfo(std::array{Container{Kind::Sparse}}, describe(value));
  } else {
    out = value.held ? new OrtTypeInfo(describe_container(value.held)) : nullptr;
  }
}

void ReleaseTypeInfo(OrtTypeInfo* info) { delete info; }

void GetOnnxTypeFromTypeInfo(const OrtTypeInfo& info, ONNXType& out) {
  out = ONNX_TYPE_TENSOR;
  if (cast(info, Kind::Sparse) != nullptr) out = ONNX_TYPE_SPARSETENSOR;
  if (cast(info, Kind::Sequence) != nullptr) out = ONNX_TYPE_SEQUENCE;
  if (cast(info, Kind::Map) != nullptr) out = ONNX_TYPE_MAP;
  if (cast(info, Kind::Optional) != nullptr) out = ONNX_TYPE_OPTIONAL;
}

void GetDenotationFromTypeInfo(const OrtTypeInfo& info, const char*& out, std::size_t& length) {
  out = info.denotation.c_str();
  length = info.denotation.size();
}

void CastTypeInfoToTensorInfo(const OrtTypeInfo& info, const OrtTensorTypeAndShapeInfo*& out) {
  out = info.containers.empty() || cast(info, Kind::Sparse) != nullptr ? &info.tensor : nullptr;
}

void CastTypeInfoToSequenceTypeInfo(const OrtTypeInfo& info, const OrtSequenceTypeInfo*& out) {
  out = cast(info, Kind::Sequence);
}

void CastTypeInfoToMapTypeInfo(const OrtTypeInfo& info, const OrtMapTypeInfo*& out) {
  out = cast(info, Kind::Map);
}

void CastTypeInfoToOptionalTypeInfo(const OrtTypeInfo& info, const OrtOptionalTypeInfo*& out) {
  out = cast(info, Kind::Optional);
}

void GetSequenceElementType(const OrtSequenceTypeInfo& info, OrtTypeInfo*& out) {
  out = type_within(info);
}

void GetOptionalContainedTypeInfo(const OrtOptionalTypeInfo& info, OrtTypeInfo*& out) {
  out = type_within(info);
}

void GetMapValueType(const OrtMapTypeInfo& info, OrtTypeInfo*& out) { out = type_within(info); }

void GetMapKeyType(const OrtMapTypeInfo& info, ONNXTensorElementDataType& out) {
  out = to_number(static_cast<const OrtTypeInfo&>(info).containers.front().key_type);
}

void GetTensorTypeAndShape(const OrtValue& value, OrtTensorTypeAndShapeInfo*& out) {
  out = new OrtTensorTypeAndShapeInfo(describe(value));
}

void CreateTensorTypeAndShapeInfo(OrtTensorTypeAndShapeInfo*& out) {
  out = new OrtTensorTypeAndShapeInfo;
}

void ReleaseTensorTypeAndShapeInfo(OrtTensorTypeAndShapeInfo* info) { delete info; }

void SetTensorElementType(OrtTensorTypeAndShapeInfo& info, ONNXTensorElementDataType type) {
  info.type = type;
}

void SetDimensions(OrtTensorTypeAndShapeInfo& info, const std::int64_t* sizes, std::size_t rank) {
  const std::span given = array_of("sizes", sizes, rank);
  info.has_shape = true;
  info.sizes.assign(given.begin(), given.end());
  info.names.resize(rank);
}

void SetSymbolicDimensions(OrtTensorTypeAndShapeInfo& info, const char** names, std::size_t count) {
  info.has_shape = true;
  info.sizes.resize(std::max(count, info.sizes.size()), -1);
  info.names.assign(info.sizes.size(), "");
  for (std::size_t i = 0; i < count; ++i) info.names[i] = entry_of("names", names, i);
}

void GetTensorElementType(const OrtTensorTypeAndShapeInfo& info, ONNXTensorElementDataType& out) {
  out = info.type;
}

bool TensorTypeAndShape_HasShape(const OrtTensorTypeAndShapeInfo& info) { return info.has_shape; }

void GetDimensionsCount(const OrtTensorTypeAndShapeInfo& info, std::size_t& out) {
  out = info.sizes.size();
}

void GetDimensions(const OrtTensorTypeAndShapeInfo& info, std::int64_t* sizes, std::size_t room) {
  const std::span out = array_of("sizes", sizes, std::min(room, info.sizes.size()));
  std::copy_n(info.sizes.begin(), out.size(), out.begin());
}

void GetSymbolicDimensions(const OrtTensorTypeAndShapeInfo& info, const char** names,
                           std::size_t room) {
  const std::span out = array_of("names", names, std::min(room, info.sizes.size()));
  for (std::size_t i = 0; i < out.size(); ++i)
    out[i] = info.names.empty() ? "" : info.names[i].c_str();
}

/// The count is -1 if any size may vary.
void GetTensorShapeElementCount(const OrtTensorTypeAndShapeInfo& info, std::size_t& out) {
  if (std::ranges::any_of(info.sizes, [](std::int64_t size) { return size < 0; })) {
    out = SIZE_MAX;
    return;
  }
  out = client_size(ElementType::UInt8, info.sizes);
}

}  // namespace redshank::ort
