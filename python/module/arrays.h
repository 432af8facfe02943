// NumPy arrays as tensors, and tensors as NumPy arrays. Only strings are copied.
#pragma once

#include <nanobind/nanobind.h>

#include "redshank/value.h"

namespace redshank::python {

/// Must be called once, before the others.
void import_numpy();

/// A tensor over the memory of `object`, which must outlive it. Nothing, unless that is an array
/// whose element type, byte order and strides a tensor can have.
Tensor borrow_array(nanobind::handle object);

/// As borrow_array(), for an array that is to be overwritten. Nothing, if it is read-only.
Tensor borrow_destination(nanobind::handle object);

/// A copy of an array of text, bytes or objects. Nothing, unless `object` is such an array. As in
/// ONNX Runtime, an object that is not a string stands for what str() makes of it.
Tensor copy_strings(nanobind::handle object);

enum class Access { Writable, ReadOnly };

/// An array that shares and keeps the memory of a dense tensor. Strings become str objects.
nanobind::object to_array(Tensor tensor, Access access = Access::Writable);

}  // namespace redshank::python
