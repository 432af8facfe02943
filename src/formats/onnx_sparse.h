#pragma once

#include <string_view>

#include "formats/onnx_tensor.h"

namespace redshank::formats {

/// Reads a SparseTensorProto that lies in `source`, as a dense tensor.
StoredTensor read_sparse_tensor(std::string_view bytes, Source& source);

}  // namespace redshank::formats
