// What a kernel may ask about its node.

#include "ort/elements.h"
#include "ort/kernel.h"
#include "ort/served.h"
#include "ort/type_info.h"

namespace redshank::ort {
namespace {

const NodeInfo& node_of(const OrtKernelInfo& info) { return info.facts->node; }

template <typename T>
const T& attribute(const OrtKernelInfo& info, std::string_view name) {
  const AttributeMap& attributes = node_of(info).attributes;
  const auto found = attributes.find(name);
  if (found == attributes.end()) fail(ErrorCode::Fail, "The node has no attribute '{}'.", name);
  const T* const value = std::get_if<T>(&found->second);
  if (value == nullptr) fail(ErrorCode::Fail, "The attribute '{}' has another type.", name);
  return *value;
}

OrtTypeInfo* describe(std::string_view what, std::span<const ValueInfo> ports, std::size_t index) {
  const ValueInfo& port = item_at(what, ports, index);
  if (port.name.empty()) fail(ErrorCode::InvalidGraph, "The node leaves out {} {}.", what, index);
  return new OrtTypeInfo(port, "");
}

}  // namespace

void CopyKernelInfo(const OrtKernelInfo& info, OrtKernelInfo*& out) {
  out = new OrtKernelInfo(info);
}
void ReleaseKernelInfo(OrtKernelInfo* info) { delete info; }

void KernelInfoGetAttribute_float(const OrtKernelInfo& info, std::string_view name, float& out) {
  out = attribute<float>(info, name);
}

void KernelInfoGetAttribute_int64(const OrtKernelInfo& info, std::string_view name,
                                  std::int64_t& out) {
  out = attribute<std::int64_t>(info, name);
}

void KernelInfoGetAttribute_string(const OrtKernelInfo& info, std::string_view name, char* buffer,
                                   std::size_t& size) {
  fill_buffer(attribute<std::string>(info, name), buffer, size);
}

void KernelInfoGetAttribute_tensor(const OrtKernelInfo& info, std::string_view name,
                                   OrtAllocator& allocator, OrtValue*& out) {
  const auto& tensor = attribute<Tensor>(info, name);
  check_is_on_cpu(memory_of(allocator));
  OrtValue* made = nullptr;
  CreateTensorAsOrtValue(allocator, tensor.shape().data(), tensor.shape().size(),
                         to_number(tensor.type()), made);
  std::unique_ptr<OrtValue> copy(made);
  copy_to_client(tensor, copy->tensor());
  out = copy.release();
}

void KernelInfoGetAttributeArray_float(const OrtKernelInfo& info, std::string_view name,
                                       float* buffer, std::size_t& count) {
  fill_buffer<float>(attribute<std::vector<float>>(info, name), buffer, count);
}

void KernelInfoGetAttributeArray_int64(const OrtKernelInfo& info, std::string_view name,
                                       std::int64_t* buffer, std::size_t& count) {
  fill_buffer<std::int64_t>(attribute<std::vector<std::int64_t>>(info, name), buffer, count);
}

/// With nowhere to put the strings, this gives only their number.
void KernelInfoGetAttributeArray_string(const OrtKernelInfo& info, std::string_view name,
                                        OrtAllocator* allocator, char*** out, std::size_t& count) {
  const auto& strings = attribute<std::vector<std::string>>(info, name);
  count = strings.size();
  if (out == nullptr) return;
  if (allocator == nullptr) fail(ErrorCode::InvalidArgument, "The strings need an allocator.");
  *out = copy_strings(*allocator, {strings.begin(), strings.end()});
}

void KernelInfoGetConstantInput_tensor(const OrtKernelInfo& info, std::size_t index,
                                       int& is_constant, const OrtValue*& out) {
  const std::vector<OrtValue>& constants = info.facts->constants;
  out = index < constants.size() && constants[index].held ? &constants[index] : nullptr;
  is_constant = out != nullptr ? 1 : 0;
}

void KernelInfo_GetInputCount(const OrtKernelInfo& info, std::size_t& out) {
  out = node_of(info).inputs.size();
}

void KernelInfo_GetOutputCount(const OrtKernelInfo& info, std::size_t& out) {
  out = node_of(info).outputs.size();
}

void KernelInfo_GetInputName(const OrtKernelInfo& info, std::size_t index, char* buffer,
                             std::size_t& size) {
  fill_buffer(item_at("input", node_of(info).inputs, index).name, buffer, size);
}

void KernelInfo_GetOutputName(const OrtKernelInfo& info, std::size_t index, char* buffer,
                              std::size_t& size) {
  fill_buffer(item_at("output", node_of(info).outputs, index).name, buffer, size);
}

void KernelInfo_GetInputTypeInfo(const OrtKernelInfo& info, std::size_t index, OrtTypeInfo*& out) {
  out = describe("input", node_of(info).inputs, index);
}

void KernelInfo_GetOutputTypeInfo(const OrtKernelInfo& info, std::size_t index, OrtTypeInfo*& out) {
  out = describe("output", node_of(info).outputs, index);
}

void KernelInfo_GetNodeName(const OrtKernelInfo& info, char* buffer, std::size_t& size) {
  fill_buffer(node_of(info).name, buffer, size);
}

void KernelInfo_GetOperatorDomain(const OrtKernelInfo& info, char* buffer, std::size_t& size) {
  fill_buffer(info.facts->domain, buffer, size);
}

void KernelInfo_GetOperatorType(const OrtKernelInfo& info, char* buffer, std::size_t& size) {
  fill_buffer(info.facts->op_type, buffer, size);
}

void KernelInfo_GetOperatorSinceVersion(const OrtKernelInfo& info, int& out) {
  out = static_cast<int>(info.facts->since_version);
}

void KernelInfo_GetLogger(const OrtKernelInfo& info, const OrtLogger*& out) {
  out = &info.facts->session->logger;
}

void KernelInfo_GetConfigEntries(const OrtKernelInfo& info, OrtKeyValuePairs*& out) {
  out = new OrtKeyValuePairs(info.facts->session->config);
}

void KernelInfoGetAllocator(const OrtKernelInfo& /*info*/, OrtMemType /*type*/,
                            OrtAllocator*& out) {
  out = make_allocator(cpu_memory());
}

}  // namespace redshank::ort
