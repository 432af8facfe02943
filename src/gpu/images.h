#pragma once

#include <memory>

#include "gpu/context.h"

namespace redshank::gpu {

/// A context that also serves the image functions.
std::shared_ptr<Context> make_context(std::unique_ptr<Driver> driver,
                                      const Context::Settings& settings);

}  // namespace redshank::gpu
