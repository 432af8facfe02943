// GGUF's formats for quantised weights, in which each block holds its own scales.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/crew.h"
#include "redshank/element_type.h"

namespace redshank::compute {

struct BlockFormat {
  std::string_view name;  // as ONNX has it: "gguf:q4_0"
  Index elements;
  Index bytes;
  void (*decode_block)(const std::uint8_t* block, float* out);

  /// Decodes `count` blocks in float32, and converts them to `type`.
  void decode(const std::uint8_t* blocks, Index count, ElementType type, void* out,
              Crew& crew) const;
};

/// Null if the format is not served.
const BlockFormat* find_block_format(std::string_view name);

}  // namespace redshank::compute
