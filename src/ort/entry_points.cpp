#include "ort/entry_points.h"

namespace redshank::ort {

const OrtApiBase* OrtGetApiBase() noexcept { return &api_base(); }

OrtStatus* OrtSessionOptionsAppendExecutionProvider_CPU(OrtSessionOptions* /*options*/,
                                                        int /*use_arena*/) noexcept {
  return nullptr;
}

}  // namespace redshank::ort
