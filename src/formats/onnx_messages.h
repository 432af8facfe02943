// Writing the messages of ONNX that hold no graph: tensors, types and plain attributes.
#pragma once

#include <cstddef>
#include <string_view>

#include "formats/document.h"
#include "formats/rope.h"

namespace redshank::formats {

/// An entry of a map from strings to strings.
Rope encode_entry(std::string_view key, std::string_view value);

/// A TensorProto that holds its elements.
Rope encode_tensor(std::string_view name, const Tensor& tensor);

/// A TensorProto whose elements are in another file.
Rope encode_external_tensor(std::string_view name, const Tensor& tensor, std::string_view location,
                            std::size_t offset);

/// A SparseTensorProto of the elements whose bits are not all zero. They are not strings.
Rope encode_sparse_tensor(std::string_view name, const Tensor& tensor);

/// A ValueInfoProto. `name` takes the place of the declaration's own.
Rope encode_declaration(std::string_view name, const Declaration& declaration);

/// An AttributeProto. `graph` is the GraphProto of a value that is a body.
Rope encode_attribute(std::string_view name, const Attribute& value, Rope graph = {});

}  // namespace redshank::formats
