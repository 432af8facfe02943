#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ort/types.h"
#include "redshank/description.h"
#include "redshank/value.h"

namespace redshank::ort {

struct OrtTensorTypeAndShapeInfo {
  ONNXTensorElementDataType type{};
  bool has_shape = false;
  std::vector<std::int64_t> sizes{};  // -1 for one that may vary
  std::vector<std::string> names{};   // one for each size, or none at all
};

OrtTensorTypeAndShapeInfo describe_tensor(const Tensor& tensor);

// Views of an OrtTypeInfo, which clients get by casting it and do not own.
struct OrtMapTypeInfo {};
struct OrtSequenceTypeInfo {};
struct OrtOptionalTypeInfo {};

struct OrtTypeInfo : OrtMapTypeInfo, OrtSequenceTypeInfo, OrtOptionalTypeInfo {
  OrtTypeInfo(std::span<const Container> around, OrtTensorTypeAndShapeInfo within);
  OrtTypeInfo(const ValueInfo& declared, std::string_view meaning);

  std::vector<Container> containers;  // outermost first
  OrtTensorTypeAndShapeInfo tensor;
  std::string denotation;
};

}  // namespace redshank::ort
