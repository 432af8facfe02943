// What only the command line and the package's own code ask of the engine.
#pragma once

#include "names.h"

namespace redshank::python {

void bind_tools(nb::module_& module);

}  // namespace redshank::python
