// Devices, and tensors in their memory. Python has such a tensor as a DeviceTensor, in an OrtValue.
#pragma once

#include <nanobind/nanobind.h>

#include "redshank/value.h"

namespace redshank::python {

void bind_devices(nanobind::module_& module);

/// The tensor of a DeviceTensor, or of an OrtValue that holds one. Otherwise nothing.
Tensor device_tensor_of(nanobind::handle object);

/// A DeviceTensor for a tensor that is on a device, and otherwise an array.
nanobind::object to_array_or_device_tensor(Tensor tensor);

}  // namespace redshank::python
