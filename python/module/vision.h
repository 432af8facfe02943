#pragma once

#include <nanobind/nanobind.h>

namespace redshank::python {

/// Adds the submodule `vision`, whose functions take the C++ ones' arguments in order.
void bind_vision(nanobind::module_& module);

}  // namespace redshank::python
