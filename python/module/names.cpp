#include "names.h"

#include <span>

#include "gil.h"

namespace redshank::python {
namespace {

nb::object decode(std::span<const char> bytes, const char* errors) {
  return checked(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), errors));
}

}  // namespace

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::object call(const nb::object& callable, const nb::tuple& arguments) {
  return checked(enter_python(PyObject_CallObject, callable.ptr(), arguments.ptr()));
}

nb::object to_text(std::string_view text) { return decode(text, "backslashreplace"); }

nb::object to_name(std::string_view name) { return decode(name, "surrogateescape"); }

std::string_view from_name(nb::handle name, Keepalive& keepalive) {
  if (!nb::isinstance<nb::str>(name)) {
    PyErr_Format(PyExc_TypeError, "The name of an input or output must be a str, not %R.",
                 name.ptr());
    throw nb::python_error();
  }

  Py_ssize_t size = 0;
  if (const char* const cached = PyUnicode_AsUTF8AndSize(name.ptr(), &size)) {
    keepalive.push_back(nb::borrow(name));
    return {cached, static_cast<std::size_t>(size)};
  }

  PyErr_Clear();
  keepalive.push_back(checked(PyUnicode_AsEncodedString(name.ptr(), "utf-8", "surrogateescape")));
  const auto bytes = nb::borrow<nb::bytes>(keepalive.back());
  return {bytes.c_str(), bytes.size()};
}

}  // namespace redshank::python
