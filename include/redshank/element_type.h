#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "redshank/export.h"

namespace redshank {

/// The type of a tensor's elements. The numbers are ONNX's.
///
/// An element of String is a std::string_view of UTF-8. An element of fewer than eight bits takes a
/// byte, and lies in its low bits.
enum class ElementType {
  Undefined = 0,
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  String = 8,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  Complex64 = 14,
  Complex128 = 15,
  BFloat16 = 16,
  Float8E4M3FN = 17,
  Float8E4M3FNUZ = 18,
  Float8E5M2 = 19,
  Float8E5M2FNUZ = 20,
  UInt4 = 21,
  Int4 = 22,
  Float4E2M1 = 23,
  Float8E8M0 = 24,
  UInt2 = 25,
  Int2 = 26,
  Float6E2M3 = 27,
  Float6E3M2 = 28,
};

/// The type's name as NumPy or ml_dtypes spells it, such as "float32", or else "string".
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

template <typename T>
  requires std::is_same_v<std::remove_cv_t<T>, std::string_view>
consteval ElementType element_type_of() {
  return ElementType::String;
}

}  // namespace redshank
