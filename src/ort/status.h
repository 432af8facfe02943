#pragma once

#include <functional>

#include "ort/types.h"

namespace redshank::ort {

/// The status that stands for the exception that is being handled.
OrtStatus* current_status() noexcept;

/// Runs a client's code, and throws an Error for a status that it returns or for what it throws.
/// The client's own exception could outlive the library that defines it.
void call_client(const std::function<OrtStatus*()>& action);

}  // namespace redshank::ort
