#pragma once

#include <optional>

#include "ort/memory.h"
#include "redshank/value.h"

namespace redshank::ort {

/// Copies share their contents.
struct OrtValue {
  /// What a client is given for a value of the engine's.
  static OrtValue of(Value result);

  /// What the engine is given for this.
  [[nodiscard]] Value for_engine() const;

  /// Throws unless this is a tensor.
  [[nodiscard]] Tensor tensor() const;

  /// A tensor is a client's, as ort/elements.h describes. Those within containers are the engine's.
  Value held;

  /// Where the client said that its memory is.
  std::optional<OrtMemoryInfo> memory{};
};

}  // namespace redshank::ort
