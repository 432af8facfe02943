// Python's objects as values, and values as Python's objects.
//
// A tensor is an array, a sequence a list, a map a dict, and an optional that holds nothing None.
#pragma once

#include <nanobind/nanobind.h>

#include "names.h"
#include "redshank/description.h"
#include "redshank/value.h"

namespace redshank::python {

/// `object` as a value for that input. It may borrow memory, which `keepalive` then holds.
Value to_value(nb::handle object, const ValueInfo& declared, Keepalive& keepalive);

/// An object that shares and keeps the memory of a session's output.
nb::object to_object(const Value& value);

}  // namespace redshank::python
