#pragma once

#include "ort/types.h"

namespace redshank::ort {

/// The status that stands for the exception that is being handled.
OrtStatus* current_status() noexcept;

}  // namespace redshank::ort
