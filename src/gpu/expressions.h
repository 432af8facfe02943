// The CPU's descriptions of functions, as the text of kernels.
#pragma once

#include <string>
#include <string_view>

#include "gpu/launch.h"
#include "kernels/kernels.h"

namespace redshank::gpu {

/// A function of the vector variable `x`. Its numbers become parameters whose names end in
/// `suffix`.
std::string unary_expression(Launch& launch, kernels::Unary function, std::string_view x,
                             std::string_view suffix);

/// A function of two vector variables.
std::string binary_expression(kernels::BinaryKind kind, std::string_view a, std::string_view b);

/// Gives a kernel what FINISH needs. `columns` are those of one group of a convolution.
void add_epilogue(Launch& launch, const kernels::Epilogue& epilogue, Index columns);

}  // namespace redshank::gpu
