#pragma once

#include <span>
#include <string_view>

#include "base/index.h"
#include "formats/source.h"
#include "redshank/value.h"

namespace redshank::formats {

struct StoredTensor {
  std::string_view name;
  Tensor value;
};

enum class Ownership {
  ViewIfLarge,  // a large tensor that is stored as plain bytes stays where it is, perhaps unaligned
  Copy,
};

/// The number of elements in a stored shape. Throws if no tensor could have it.
Index count_elements(std::string_view name, ElementType type, std::span<const Index> shape);

/// Reads a TensorProto that lies in `source`.
StoredTensor read_tensor(std::string_view bytes, Source& source, Ownership ownership);

/// The same for an initializer, whose elements the caller may have replaced.
StoredTensor read_initializer(std::string_view bytes, Source& source, Ownership ownership);

}  // namespace redshank::formats
