// Making tensors, and reaching their elements.

#include <algorithm>

#include "base/accelerator.h"
#include "ort/device_memory.h"
#include "ort/elements.h"
#include "ort/served.h"
#include "ort/value.h"

namespace redshank::ort {
namespace {

/// A tensor over the client's buffer, which must be large enough.
Tensor borrow(void* data, std::size_t size, Tensor::Sizes shape, ElementType type) {
  if (type == ElementType::String) {
    fail(ErrorCode::InvalidArgument,
         "A tensor of strings cannot use the caller's memory. Use CreateTensorAsOrtValue.");
  }
  if (const std::size_t needed = client_size(type, shape); size < needed) {
    fail(ErrorCode::InvalidArgument, "not enough space: expected {}, got {}. The tensor is {} {}.",
         needed, size, to_string(type), to_string(shape));
  }
  return Tensor::borrow(type, shape, data);
}

/// A device holds elements only as the engine lays them.
ElementType checked_for_device(ElementType type) {
  if (!is_plain(type))
    fail(ErrorCode::InvalidArgument, "A device's tensor cannot hold {}.", to_string(type));
  return type;
}

/// `data` is an address in a device's memory, or else a cl_mem.
Tensor borrow_from_gpu(const OrtMemoryInfo& memory, const Tensor& described) {
  const ElementType type = checked_for_device(described.type());
  return Device::of(described)
             ? described
             : device_for(memory).borrow(described.data(), type, described.shape());
}

SparseTensor with_values(const SparseTensor& tensor, const Tensor& values) {
  if (tensor.format() == SparseTensor::Format::Coordinates)
    return SparseTensor::of_coordinates(tensor.shape(), values, tensor.indices());
  if (tensor.format() == SparseTensor::Format::Blocks)
    return SparseTensor::of_blocks(tensor.shape(), values, tensor.indices());
  return SparseTensor::of_compressed_rows(tensor.shape(), values, tensor.indices(),
                                          tensor.row_starts());
}

/// The value, with `copy` applied to any elements that the client and the engine lay differently.
Value converted(Value value, Tensor (*copy)(const Tensor&)) {
  if (value.is_tensor() && !is_plain(value.tensor().type()))
    return copy(is_on_device(value.tensor().data()) ? download(value.tensor()) : value.tensor());
  if (value.is_sparse_tensor() && !is_plain(value.sparse_tensor().values().type()))
    return with_values(value.sparse_tensor(), copy(value.sparse_tensor().values()));
  return value;
}

}  // namespace

OrtValue OrtValue::of(Value result) { return {converted(std::move(result), copy_for_client)}; }

Value OrtValue::for_engine() const {
  if (unindexed) fail(ErrorCode::InvalidArgument, "A sparse tensor has not been given indices.");
  return converted(held, copy_for_engine);
}

Tensor OrtValue::tensor() const { return held.tensor(); }

Tensor OrtValue::stored() const {
  if (unindexed && *unindexed) return *unindexed;
  return held.is_sparse_tensor() ? held.sparse_tensor().values() : held.tensor();
}

void CreateTensorAsOrtValue(OrtAllocator& allocator, const std::int64_t* extents, std::size_t rank,
                            ONNXTensorElementDataType number, OrtValue*& out) {
  const Tensor::Sizes shape = array_of("sizes", extents, rank);
  const ElementType type = to_element_type(number);
  const OrtMemoryInfo& memory = memory_of(allocator);
  if (const std::optional<Device> device = device_of(allocator)) {
    out = new OrtValue{device->allocate(checked_for_device(type), shape), memory};
    return;
  }
  check_is_on_cpu(memory);

  // The engine's memory serves as well as our allocators', and lets the tensor outlive them.
  if (is_ours(allocator) || type == ElementType::String) {
    out = new OrtValue{allocate_for_client(type, shape), memory};
    return;
  }
  const std::shared_ptr<void> data = allocate<std::byte>(allocator, client_size(type, shape));
  out = new OrtValue{Tensor::borrow(type, shape, data.get(), {}, data), memory};
}

void CreateTensorWithDataAsOrtValue(const OrtMemoryInfo& memory, void* data, std::size_t size,
                                    const std::int64_t* extents, std::size_t rank,
                                    ONNXTensorElementDataType number, OrtValue*& out) {
  if (!is_gpu_memory(memory)) check_is_on_cpu(memory);
  const Tensor tensor =
      borrow(data, size, array_of("sizes", extents, rank), to_element_type(number));
  out = new OrtValue{is_gpu_memory(memory) ? borrow_from_gpu(memory, tensor) : tensor, memory};
}

void CreateTensorWithDataAndDeleterAsOrtValue(OrtAllocator& deleter, void* data, std::size_t size,
                                              const std::int64_t* extents, std::size_t rank,
                                              ONNXTensorElementDataType number, OrtValue*& out) {
  // The memory stays the client's until nothing more can fail.
  const Tensor view = borrow(data, size, array_of("sizes", extents, rank), to_element_type(number));
  if (is_on_device(data)) {
    checked_for_device(view.type());
  } else {
    check_is_on_cpu(memory_of(deleter));
  }
  const auto owner = std::make_shared<Allocation<std::byte>>(nullptr, GiveBack{&deleter});
  out = new OrtValue{Tensor::borrow(view.type(), view.shape(), data, {}, owner)};
  owner->reset(static_cast<std::byte*>(data));
}

void ReleaseValue(OrtValue* value) { delete value; }

void HasValue(const OrtValue& value, int& out) { out = value.held ? 1 : 0; }
void IsTensor(const OrtValue& value, int& out) { out = value.held.is_tensor() ? 1 : 0; }

void GetTensorMutableData(OrtValue& value, void*& out) { out = value.tensor().data(); }
void GetTensorData(const OrtValue& value, const void*& out) { out = value.tensor().data(); }

void GetTensorSizeInBytes(const OrtValue& value, std::size_t& out) {
  const Tensor tensor = value.tensor();
  if (tensor.type() == ElementType::String) {
    fail(ErrorCode::InvalidArgument,
         "A tensor of strings has no size in bytes. Use GetStringTensorDataLength.");
  }
  out = client_size(tensor.type(), tensor.shape());
}

void GetTensorElementTypeAndShapeDataReference(const OrtValue& value,
                                               ONNXTensorElementDataType& type,
                                               const std::int64_t*& extents, std::size_t& rank) {
  const Tensor tensor = value.tensor();
  type = to_number(tensor.type());
  rank = tensor.shape().size();
  extents = rank > 0 ? tensor.shape().data() : nullptr;
}

void GetTensorMemoryInfo(const OrtValue& value, const OrtMemoryInfo*& out) {
  const std::optional<Device> device =
      value.held.is_tensor() ? Device::of(value.tensor()) : std::nullopt;
  out = device ? &memory_of(*device) : &cpu_memory();
  if (value.memory) out = &*value.memory;
}

void TensorAt(OrtValue& value, const std::int64_t* indices, std::size_t count, void*& out) {
  const Tensor tensor = value.tensor();
  if (!is_plain(tensor.type())) {
    fail(ErrorCode::InvalidArgument, "TensorAt cannot point to an element of {}.",
         to_string(tensor.type()));
  }

  const Tensor::Sizes location = array_of("indices", indices, count);
  const auto is_within = [](std::int64_t index, std::int64_t size) {
    return index >= 0 && index < size;
  };
  if (!std::ranges::equal(location, tensor.shape(), is_within)) {
    fail(ErrorCode::InvalidArgument, "A tensor of shape {} has no element at {}.",
         to_string(tensor.shape()), to_string(location));
  }

  std::size_t offset = 0;
  for (std::size_t axis = 0; axis < count; ++axis)
    offset = offset * tensor.shape()[axis] + location[axis];
  out = static_cast<std::byte*>(tensor.data()) + offset * size_of(tensor.type());
}

}  // namespace redshank::ort
