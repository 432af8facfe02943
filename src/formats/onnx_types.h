// ONNX's types, and the declarations of inputs and outputs.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/amendments.h"
#include "formats/document.h"
#include "graph/dim.h"
#include "graph/value_type.h"
#include "redshank/description.h"

namespace redshank::formats {

/// The element type of a TensorProto.DataType, which may be Undefined. Throws for a number that
/// ONNX has not given out, and calls what has it `name`.
ElementType to_element_type(std::int32_t data_type, std::string_view name);

/// Reads a ValueInfoProto.
ValueInfo read_declaration(std::string_view bytes);

/// The same for an input of the model, whose sizes the caller may have fixed.
ValueInfo read_input_declaration(std::string_view bytes, const Amendments& amendments);

/// What a ValueInfoProto says that its value stands for, such as "IMAGE". It is usually empty.
std::string_view read_denotation(std::string_view bytes);

/// Reads a ValueInfoProto with all its denotations.
Declaration read_whole_declaration(std::string_view bytes);

/// The declared shape, in which every size that may vary is unknown.
std::optional<Shape> shape_of(const ValueInfo& info);

/// The shape that every run will check an input against.
std::optional<Shape> checked_shape(const ValueInfo& input);

/// Reads a TypeProto, which errors call `name`.
ValueType read_type(std::string_view bytes, std::string_view name);

}  // namespace redshank::formats
