// ONNX's types, and the declarations of inputs and outputs.
#pragma once

#include <cstdint>
#include <string_view>

#include "redshank/description.h"

namespace redshank::formats {

inline constexpr std::string_view kStringTensors = "string tensors";
inline constexpr std::string_view kSparseTensors = "sparse tensors";

/// If Redshank has no tensors of that TensorProto.DataType, a phrase for them. Otherwise nothing.
std::string_view missing_kind(std::int32_t data_type);

struct Declaration {
  ValueInfo info;
  std::string_view missing;  // a phrase for its kind of value, if Redshank lacks that
};

/// Reads a ValueInfoProto.
Declaration read_declaration(std::string_view bytes);

}  // namespace redshank::formats
