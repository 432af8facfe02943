#pragma once

#include <memory>

#include "gpu/context.h"
#include "runtime/backend.h"

namespace redshank::gpu {

std::shared_ptr<runtime::Backend> make_backend(const std::shared_ptr<Context>& context,
                                               runtime::Backend::Options options);

}  // namespace redshank::gpu
