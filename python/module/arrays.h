// NumPy arrays as tensors, and tensors as NumPy arrays, without copying.
#pragma once

#include <nanobind/nanobind.h>

#include "redshank/value.h"

namespace redshank::python {

/// Must be called once, before the others.
void import_numpy();

/// A tensor over the memory of `object`, which must outlive it. Nothing, unless that is an array
/// whose element type, byte order and strides a tensor can have.
Tensor borrow_array(nanobind::handle object);

/// An array that shares and keeps the memory of a dense tensor.
nanobind::object to_array(Tensor tensor);

}  // namespace redshank::python
