#pragma once

#include <string_view>

#include "formats/source.h"
#include "redshank/value.h"

namespace redshank::formats {

struct StoredTensor {
  std::string_view name;
  Tensor value;              // empty if it is missing
  std::string_view missing;  // a phrase for its kind of value, if Redshank lacks that
};

enum class Ownership {
  ViewIfLarge,  // a large tensor that is stored as plain bytes stays where it is, perhaps unaligned
  Copy,
};

/// Reads a TensorProto that lies in `source`.
StoredTensor read_tensor(std::string_view bytes, Source& source, Ownership ownership);

}  // namespace redshank::formats
