// What a model declares, as Python's objects.
#pragma once

#include <span>

#include "names.h"
#include "redshank/description.h"

namespace redshank::python {

/// A tuple of name, type and shape for each. A dimension is its size, its name or None.
nb::list describe(std::span<const ValueInfo> infos);

/// The arguments of redshank.ModelMetadata.
nb::dict describe(const ModelMetadata& metadata);

}  // namespace redshank::python
