#pragma once

#include <optional>

#include "ort/memory.h"
#include "redshank/sparse_tensor.h"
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

  /// The same, or else the values of a sparse tensor.
  [[nodiscard]] Tensor stored() const;

  /// A tensor is a client's, as ort/elements.h describes, and so are the values of a sparse one.
  /// Those within containers are the engine's.
  Value held;

  /// Where the client said that its memory is.
  std::optional<OrtMemoryInfo> memory{};

  /// Set while a sparse tensor awaits its indices, and `held` has only its type and shape. These
  /// are the values that it borrows, if it does.
  std::optional<Tensor> unindexed{};
};

}  // namespace redshank::ort
