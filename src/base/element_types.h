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
inline constexpr TypeSet kIndices{ElementType::Int32, ElementType::Int64};
inline constexpr TypeSet kSignedIntegers{ElementType::Int8, ElementType::Int16, kIndices};
inline constexpr TypeSet kIntegers{kSignedIntegers, ElementType::UInt8, ElementType::UInt16,
                                   ElementType::UInt32, ElementType::UInt64};
inline constexpr TypeSet kNumbers{kFloats, kIntegers};
inline constexpr TypeSet kAllTypes{kNumbers, kNarrowFloats, ElementType::Bool};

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
/// This serves code that moves elements without looking at them.
template <typename Visitor>
decltype(auto) visit_size(std::size_t size, Visitor&& visitor) {
  switch (size) {
    case 1: return visitor(std::type_identity<std::uint8_t>{});
    case 2: return visitor(std::type_identity<std::uint16_t>{});
    case 4: return visitor(std::type_identity<std::uint32_t>{});
    default: return visitor(std::type_identity<std::uint64_t>{});
  }
}

}  // namespace redshank
