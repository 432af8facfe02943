// ONNX's types, and the declarations of inputs and outputs.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "graph/dim.h"
#include "graph/value_type.h"
#include "redshank/description.h"

namespace redshank::formats {

/// The element type of a TensorProto.DataType, which may be Undefined. Throws for a number that
/// ONNX has not given out, and calls what has it `name`.
ElementType to_element_type(std::int32_t data_type, std::string_view name);

/// Reads a ValueInfoProto.
ValueInfo read_declaration(std::string_view bytes);

/// The declared shape, in which every size that may vary is unknown.
std::optional<Shape> shape_of(const ValueInfo& info);

/// Reads a TypeProto, which errors call `name`.
ValueType read_type(std::string_view bytes, std::string_view name);

}  // namespace redshank::formats
