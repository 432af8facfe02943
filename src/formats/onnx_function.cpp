#include "formats/onnx_function.h"

#include "base/error.h"
#include "formats/onnx_fields.h"
#include "formats/protobuf.h"

namespace redshank::formats {

void read_opset(std::string_view bytes, Opsets& opsets) {
  opsets[canonical_domain(find_bytes(bytes, OperatorSetIdProto::kDomain))] =
      find_integer(bytes, OperatorSetIdProto::kVersion);
}

void read_function(std::string_view bytes, Functions& functions) {
  const std::string_view name = find_bytes(bytes, FunctionProto::kName);
  Function function{.name = name,
                    .size = bytes.size(),
                    .inputs = find_all(bytes, FunctionProto::kInput),
                    .outputs = find_all(bytes, FunctionProto::kOutput),
                    .nodes = find_all(bytes, FunctionProto::kNode),
                    .defaults = find_all(bytes, FunctionProto::kAttributeDefault)};
  for (const std::string_view opset : find_all(bytes, FunctionProto::kOpsetImport)) {
    read_opset(opset, function.opsets);
  }

  const Functions::key_type key{canonical_domain(find_bytes(bytes, FunctionProto::kDomain)), name,
                                find_bytes(bytes, FunctionProto::kOverload)};
  if (!functions.try_emplace(key, std::move(function)).second) {
    fail(ErrorCode::InvalidGraph, "The model defines the function '{}' twice.", name);
  }
}

Index Frame::opset_of(std::string_view domain) const {
  for (const Frame* frame = this; frame != nullptr; frame = frame->caller) {
    const auto found = frame->opsets.find(domain);
    if (found != frame->opsets.end()) return found->second;
  }
  return 0;
}

bool Frame::is_within(const Function& callee) const {
  for (const Frame* frame = this; frame != nullptr; frame = frame->caller) {
    if (frame->function == &callee) return true;
  }
  return false;
}

}  // namespace redshank::formats
