// Passing text between Python and a model, whose strings need not be valid UTF-8.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>
#include <vector>

namespace redshank::python {

namespace nb = nanobind;

/// Python objects whose memory is in use while the GIL is released.
using Keepalive = std::vector<nb::object>;

/// Text to be read. Invalid bytes are shown as escapes.
nb::object to_text(std::string_view text);

/// A name that from_name() turns back into the same bytes.
nb::object to_name(std::string_view name);

/// The bytes of a name, which last as long as `keepalive` does. Throws unless it is a str.
std::string_view from_name(nb::handle name, Keepalive& keepalive);

/// Takes the new reference that a function of Python's C API returned, or throws its error.
nb::object checked(PyObject* result);

/// Calls code that is written in Python, during which the interpreter may shut down.
nb::object call(const nb::object& callable, const nb::tuple& arguments);

}  // namespace redshank::python
