#include "formats/onnx_types.h"

#include "base/element_types.h"
#include "formats/onnx_fields.h"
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

void read_tensor_type(Message message, Declaration& declaration) {
  std::int32_t data_type = 0;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case varint_field(TensorTypeProto::kElementType): data_type = message.get_int32(); break;
      case bytes_field(TensorTypeProto::kShape):
        declaration.info.shape = read_shape(message.get_message());
        break;
      default: message.skip();
    }
  }

  declaration.missing = missing_kind(data_type);
  if (declaration.missing.empty()) declaration.info.type = static_cast<ElementType>(data_type);
}

}  // namespace

std::string_view missing_kind(std::int32_t data_type) {
  if (data_type == 0 || kAllTypes.contains(static_cast<ElementType>(data_type))) return {};
  switch (data_type) {
    case 8: return kStringTensors;
    case 14: return "complex64 tensors";
    case 15: return "complex128 tensors";
    case 17: return "float8e4m3fn tensors";
    case 18: return "float8e4m3fnuz tensors";
    case 19: return "float8e5m2 tensors";
    case 20: return "float8e5m2fnuz tensors";
    case 21: return "uint4 tensors";
    case 22: return "int4 tensors";
    case 23: return "float4e2m1 tensors";
    case 24: return "float8e8m0 tensors";
    case 25: return "uint2 tensors";
    case 26: return "int2 tensors";
    case 27: return "float6e2m3 tensors";
    case 28: return "float6e3m2 tensors";
    default: return "tensors of an unknown element type";
  }
}

Declaration read_declaration(std::string_view bytes) {
  Declaration declaration;
  declaration.info.name = find_bytes(bytes, ValueInfoProto::kName);

  for (Message type = message_in(find_bytes(bytes, ValueInfoProto::kType)); type.next();) {
    switch (type.tag_and_type()) {
      case bytes_field(TypeProto::kTensor):
        read_tensor_type(type.get_message(), declaration);
        continue;
      case bytes_field(TypeProto::kSequence): declaration.missing = "sequences"; break;
      case bytes_field(TypeProto::kMap): declaration.missing = "maps"; break;
      case bytes_field(TypeProto::kOpaque): declaration.missing = "opaque values"; break;
      case bytes_field(TypeProto::kSparseTensor): declaration.missing = kSparseTensors; break;
      case bytes_field(TypeProto::kOptional): declaration.missing = "optionals"; break;
      default: break;
    }
    type.skip();
  }
  return declaration;
}

}  // namespace redshank::formats
