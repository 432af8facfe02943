// Tensors as clients see them.
//
// A client's tensor is dense, like the engine's, but two kinds of element lie differently: strings
// are std::string, and elements of four or two bits are packed, the first in the lowest bits. Here
// a Tensor describes such memory too, and is converted before the engine sees it.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "ort/types.h"
#include "redshank/value.h"

namespace redshank::ort {

/// Throws for a number that stands for no type.
ElementType to_element_type(ONNXTensorElementDataType type);

/// Throws for the 6-bit types, which clients cannot be given.
ONNXTensorElementDataType to_number(ElementType type);

/// Whether a client's elements of this type lie as the engine's do.
bool is_plain(ElementType type);

/// The bytes in a client's tensor, which does not hold strings. Throws if it cannot exist.
std::size_t client_size(ElementType type, Tensor::Sizes shape);

/// A client's tensor whose elements are not initialised. Strings are empty.
Tensor allocate_for_client(ElementType type, Tensor::Sizes shape);

/// The elements of a client's tensor. Throws unless they are strings.
std::span<std::string> client_strings(const Tensor& tensor);

/// Copies a dense tensor of the engine's into a client's of the same type and shape.
void copy_to_client(const Tensor& source, const Tensor& target);

// Each of these makes a copy on the host, whatever the type.
Tensor copy_for_client(const Tensor& tensor);
Tensor copy_for_engine(const Tensor& tensor);

}  // namespace redshank::ort
