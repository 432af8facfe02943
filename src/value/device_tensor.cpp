#include "value/device_tensor.h"

namespace redshank {

Accelerator* device_of(const Value& value) {
  if (!is_on_device(value)) return nullptr;
  const Tensor tensor = value.tensor();
  const DevicePlace place = locate(tensor.data());
  const std::span<const std::byte> bytes = footprint(tensor);
  const Index first = place.offset + (bytes.data() - static_cast<const std::byte*>(tensor.data()));
  if (first < 0 || first + std::ssize(bytes) > place.size || !is_aligned(tensor) ||
      tensor.type() == ElementType::String) {
    fail(ErrorCode::InvalidArgument,
         "A tensor of {} {} cannot lie at byte {} of a device's buffer of {} bytes.",
         to_string(tensor.type()), to_string(tensor.shape()), place.offset, place.size);
  }
  return place.device;
}

void require_on_host(const Value& value, std::string_view role) {
  if (is_on_device(value))
    fail(ErrorCode::InvalidArgument, "{} is on a device. Download it first.", role);
}

Tensor allocate_on(Accelerator& device, ElementType type, const Layout& layout) {
  if (type == ElementType::String)
    fail(ErrorCode::InvalidArgument, "A tensor of strings cannot be on a device.");
  const std::shared_ptr<std::byte> memory =
      device.allocate(checked_multiply(layout.size(), static_cast<Index>(size_of(type))));
  return make_tensor(type, layout, Storage::borrow(memory), memory.get());
}

Compact::Compact(const Layout& layout) {
  Extents shape = layout.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (layout.strides[axis] == 0) shape[axis] = std::min<Index>(shape[axis], 1);
  }
  distinct = Layout::dense(shape, layout.order());
  whole = {layout.shape, distinct.broadcast_strides(layout.shape)};
}

}  // namespace redshank
