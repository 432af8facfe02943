#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "redshank/export.h"

namespace redshank {

/// The type of a tensor's elements. The numbers are ONNX's.
enum class ElementType {
  Undefined = 0,
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
};

/// The type's name as NumPy spells it, such as "float32".
REDSHANK_API std::string_view to_string(ElementType type);

/// The bytes in one element.
REDSHANK_API std::size_t size_of(ElementType type);

/// The element type that a C++ arithmetic type stands for.
template <typename T>
  requires(std::is_arithmetic_v<T> && sizeof(T) <= 8)
consteval ElementType element_type_of() {
  using enum ElementType;
  constexpr bool kSigned = std::is_signed_v<T>;
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return Bool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Float32 : Float64;
  if (sizeof(T) == 1) return kSigned ? Int8 : UInt8;
  if (sizeof(T) == 2) return kSigned ? Int16 : UInt16;
  if (sizeof(T) == 4) return kSigned ? Int32 : UInt32;
  return kSigned ? Int64 : UInt64;
}

}  // namespace redshank
