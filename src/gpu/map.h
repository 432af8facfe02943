// Elementwise functions, given as text. The walk's operands are the output and then the inputs,
// whose elements the text calls x0, x1 and so on. `launch` has any parameters and sources that it
// needs.
#pragma once

#include <span>
#include <string_view>

#include "gpu/walk.h"

namespace redshank::gpu {

/// Over vectors of floats. `statements` come before the result is taken.
void map_floats(Context& context, const Walk& walk, Launch launch, std::string_view statements,
                std::string_view result, std::span<void* const> inputs, void* output);

struct TypedInput {
  const void* address;
  Element element;
};

/// Over single elements. The launch has its output, y.
void map_elements(Context& context, const Walk& walk, Launch launch, std::string_view result,
                  std::span<const TypedInput> inputs);

}  // namespace redshank::gpu
