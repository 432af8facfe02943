// Tensors in a device's memory. They are ordinary tensors, whose addresses are the device's.
#pragma once

#include <string_view>

#include "base/accelerator.h"
#include "value/tensor.h"

namespace redshank {

inline bool is_on_device(const Value& value) {
  const TensorObject* const tensor = Handles::find<TensorObject>(value);
  return tensor != nullptr && is_on_device(tensor->data);
}

/// Null for anything but a tensor on a device. Throws if the tensor reaches beyond its buffer.
Accelerator* device_of(const Value& value);

/// Throws if the value is on a device. `role` opens the message.
void require_on_host(const Value& value, std::string_view role);

/// Uninitialised memory for `layout`, which must be dense in some order.
Tensor allocate_on(Accelerator& device, ElementType type, const Layout& layout);

/// The least memory that holds the elements of a layout: dense in the same order, and with each
/// element that is repeated by broadcasting held once.
struct Compact {
  explicit Compact(const Layout& layout);

  Layout distinct;  // whose broadcast axes have an extent of 1
  Layout whole;     // the same memory, with the original's shape
};

}  // namespace redshank
