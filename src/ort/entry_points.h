// All that the library exports.
#pragma once

#include "ort/api.h"
#include "redshank/export.h"

namespace redshank::ort {

extern "C" {
REDSHANK_API const OrtApiBase* OrtGetApiBase() noexcept;
REDSHANK_API OrtStatus* OrtSessionOptionsAppendExecutionProvider_CPU(OrtSessionOptions* options,
                                                                     int use_arena) noexcept;
}

}  // namespace redshank::ort
