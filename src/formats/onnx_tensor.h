#pragma once

#include <string_view>

#include "formats/plain_tensor.h"
#include "formats/source.h"
#include "redshank/value.h"

namespace redshank::formats {

struct StoredTensor {
  std::string_view name;
  Tensor value;
};

/// Reads a TensorProto that lies in `source`.
StoredTensor read_tensor(std::string_view bytes, Source& source, Ownership ownership);

/// The same for an initializer, whose elements the caller may have replaced.
StoredTensor read_initializer(std::string_view bytes, Source& source, Ownership ownership);

}  // namespace redshank::formats
