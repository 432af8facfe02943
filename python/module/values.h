// Python's objects as values, and values as Python's objects.
//
// A tensor is an array, a sequence a list, a map a dict, and an optional that holds nothing None.
// A sparse tensor is a redshank.SparseTensor.
#pragma once

#include <nanobind/nanobind.h>

#include "arrays.h"
#include "names.h"
#include "redshank/description.h"
#include "redshank/value.h"

namespace redshank::python {

/// What messages call an object: a model's input, or the output of a custom operator.
enum class Role { Input, Output };

/// `type` is ONNX's number for the elements, and a kind and a key type for each container.
void set_type(ValueInfo& info, nb::handle type);

/// `object` as a value of that declaration. It may borrow memory, which `keepalive` then holds.
Value to_value(nb::handle object, const ValueInfo& declared, Keepalive& keepalive,
               Role role = Role::Input);

/// An object that shares and keeps the memory of a value whose tensors are dense.
nb::object to_object(const Value& value, Access access = Access::Writable);

}  // namespace redshank::python
