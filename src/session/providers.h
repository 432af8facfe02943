#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gpu/context.h"
#include "redshank/session.h"
#include "runtime/backend.h"

namespace redshank {

/// The device of a provider that is not the CPU's. If it is absent, the error says why.
std::shared_ptr<gpu::Context> open_provider(const Provider& provider);

/// That of the first of the options' providers that is there, or null for the CPU. A mistake in
/// their names or their options throws, and any other reason to pass one over is added to
/// `warnings`.
std::shared_ptr<runtime::Backend> choose_backend(const SessionOptions& options,
                                                 std::vector<std::string>& warnings);

}  // namespace redshank
