// Sets of element types, and calling a template for the one that a tensor has.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>

#include "base/error.h"
#include "redshank/element_type.h"

namespace redshank {

struct TypeSet {
  constexpr TypeSet(ElementType type)
      : bits(1U << static_cast<unsigned>(type)) {}  // NOLINT(*-explicit-*)
  constexpr TypeSet(std::initializer_list<TypeSet> sets) {
    for (const TypeSet set : sets) bits |= set.bits;
  }

  [[nodiscard]] constexpr bool contains(ElementType type) const {
    return static_cast<unsigned>(type) < 32 && (bits & TypeSet(type).bits) != 0;
  }

  std::uint32_t bits = 0;
};

inline constexpr TypeSet kFloats{ElementType::Float32, ElementType::Float64};
inline constexpr TypeSet kNarrowFloats{ElementType::Float16, ElementType::BFloat16};
inline constexpr TypeSet kAnyFloats{kFloats, kNarrowFloats};
inline constexpr TypeSet kByteCodes{ElementType::Int8, ElementType::UInt8};
inline constexpr TypeSet kIndices{ElementType::Int32, ElementType::Int64};
inline constexpr TypeSet kSignedIntegers{ElementType::Int8, ElementType::Int16, kIndices};
inline constexpr TypeSet kIntegers{kSignedIntegers, ElementType::UInt8, ElementType::UInt16,
                                   ElementType::UInt32, ElementType::UInt64};
inline constexpr TypeSet kNumbers{kFloats, kIntegers};
inline constexpr TypeSet kFloat8s{ElementType::Float8E4M3FN, ElementType::Float8E4M3FNUZ,
                                  ElementType::Float8E5M2, ElementType::Float8E5M2FNUZ,
                                  ElementType::Float8E8M0};
inline constexpr TypeSet kTinyFloats{kFloat8s, ElementType::Float6E2M3, ElementType::Float6E3M2,
                                     ElementType::Float4E2M1};
inline constexpr TypeSet kTinyIntegers{ElementType::Int4, ElementType::UInt4, ElementType::Int2,
                                       ElementType::UInt2};
inline constexpr TypeSet kComplex{ElementType::Complex64, ElementType::Complex128};

/// The types whose elements are each one real number, and so convert to one another.
inline constexpr TypeSet kReals{kNumbers, kNarrowFloats, kTinyFloats, kTinyIntegers,
                                ElementType::Bool};
inline constexpr TypeSet kAllTypes{kReals, kComplex, ElementType::String};

/// The most bytes in an element.
inline constexpr std::size_t kWidestElement = 16;

/// The bits of an element that mean something. Files pack the types that have fewer than eight.
int bits_of(ElementType type);

/// The type's name in ONNX's type strings, such as "float" or "float8e4m3fn".
std::string_view onnx_name(ElementType type);

/// Calls visitor(std::type_identity<T>{}) with the C++ type of `type`, which must be in `Types`.
/// The visitor is instantiated for those types alone.
template <TypeSet Types, typename Visitor>
decltype(auto) visit_type(ElementType type, Visitor&& visitor) {
#define REDSHANK_VISIT(T)                                                      \
  if constexpr (Types.contains(element_type_of<T>())) {                        \
    if (type == element_type_of<T>()) return visitor(std::type_identity<T>{}); \
  }
  REDSHANK_VISIT(float)
  REDSHANK_VISIT(std::int64_t)
  REDSHANK_VISIT(std::int32_t)
  REDSHANK_VISIT(bool)
  REDSHANK_VISIT(double)
  REDSHANK_VISIT(std::int16_t)
  REDSHANK_VISIT(std::int8_t)
  REDSHANK_VISIT(std::uint64_t)
  REDSHANK_VISIT(std::uint32_t)
  REDSHANK_VISIT(std::uint16_t)
  REDSHANK_VISIT(std::uint8_t)
#undef REDSHANK_VISIT
  fail(ErrorCode::NotImplemented, "is not implemented for {}.", to_string(type));
}

/// Calls visitor(std::type_identity<T>{}) with the unsigned integer of `size` bytes: 1, 2, 4 or 8.
template <typename Visitor>
decltype(auto) visit_unsigned(std::size_t size, Visitor&& visitor) {
  switch (size) {
    case 1: return visitor(std::type_identity<std::uint8_t>{});
    case 2: return visitor(std::type_identity<std::uint16_t>{});
    case 4: return visitor(std::type_identity<std::uint32_t>{});
    default: return visitor(std::type_identity<std::uint64_t>{});
  }
}

/// A string or a complex128, to code that only moves it.
struct [[gnu::may_alias]] WidestElement {
  std::uint64_t halves[2];
};

/// The same for an element of any size. This serves code that moves elements without looking at
/// them.
template <typename Visitor>
decltype(auto) visit_size(std::size_t size, Visitor&& visitor) {
  if (size == kWidestElement) return visitor(std::type_identity<WidestElement>{});
  return visit_unsigned(size, visitor);
}

}  // namespace redshank
