// What redshank.compute is built on.
#pragma once

#include <nanobind/nanobind.h>

namespace redshank::python {

void bind_compute(nanobind::module_& module);

}  // namespace redshank::python
