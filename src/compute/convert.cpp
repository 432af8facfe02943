// A conversion has two halves: to a wide type that holds the source exactly, and from that to the
// target. Five wide types thus stand in for thirteen sources.

#include "compute/convert.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/cpu.h"
#include "base/element_types.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

constexpr std::int32_t kMagnitude = 0x7fffffff;
constexpr std::int32_t kExponent = 0x7f800000;  // of a float32, and so its infinity

/// A choice that the compiler cannot make a branch, which would keep a loop from vectorising.
std::int32_t select(bool condition, std::int32_t a, std::int32_t b) {
  return b ^ ((a ^ b) & -static_cast<std::int32_t>(condition));
}

inline std::uint16_t to_float16(float value) {
  constexpr std::int32_t kOverflow = 0x47800000;     // 2^16
  constexpr std::int32_t kLeastNormal = 0x38800000;  // 2^-14
  constexpr int kDropped = 13;                       // bits of the fraction

  const auto bits = std::bit_cast<std::int32_t>(value);
  const std::int32_t absolute = bits & kMagnitude;
  const std::int32_t magnitude = select(absolute < kOverflow, absolute, kOverflow);
  const std::int32_t exponent =
      select(absolute < kLeastNormal, kLeastNormal, magnitude & kExponent);

  // Adding a power of two whose last place is that of the float16 makes the processor round.
  const std::int32_t power = exponent + (kDropped << 23);
  const float sum = std::bit_cast<float>(magnitude) + std::bit_cast<float>(power);
  const std::int32_t finite =
      ((exponent - kLeastNormal) >> kDropped) + (std::bit_cast<std::int32_t>(sum) - power);

  const std::int32_t quiet = select(absolute > kExponent, 0x200, 0);
  return static_cast<std::uint16_t>(((bits >> 16) & 0x8000) | finite | quiet);
}

std::uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const bool is_nan = static_cast<std::int32_t>(bits & kMagnitude) > kExponent;
  return static_cast<std::uint16_t>(
      (is_nan ? bits | 0x400000 : bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

/// The float32 next to `value` whose last bit is set, unless one equals it. Unlike the nearest,
/// this can be rounded again to a narrower type with the result of rounding once.
template <typename Wide>
float round_to_odd(Wide value) {
  if constexpr (std::is_same_v<Wide, float>) {
    return value;
  } else {
    using Exact =
        std::conditional_t<std::is_integral_v<Wide> && sizeof(Wide) == 8, long double, double>;
    const auto nearest = static_cast<float>(value);
    const Exact wanted = std::abs(static_cast<Exact>(value));
    const Exact got = std::abs(nearest);
    const std::uint32_t truncated = std::bit_cast<std::uint32_t>(nearest) - (got > wanted ? 1 : 0);
    return std::bit_cast<float>(truncated | (got != wanted ? 1 : 0));
  }
}

template <typename To, typename From, typename Function>
void map(const From* from, void* to, Index count, Function function) {
  std::transform(from, from + count, static_cast<To*>(to), function);
}

template <typename Wide>
void narrow(const Wide* from, ElementType type, void* to, Index count) {
  if (type == ElementType::Bool) {
    map<std::uint8_t>(from, to, count, [](Wide x) { return x != 0; });
  } else if (type == ElementType::Float16) {
    map<std::uint16_t>(from, to, count, [](Wide x) { return to_float16(round_to_odd(x)); });
  } else if (type == ElementType::BFloat16) {
    map<std::uint16_t>(from, to, count, [](Wide x) { return to_bfloat16(round_to_odd(x)); });
  } else if (kFloats.contains(type)) {
    visit_type<kFloats>(type, [&]<typename T>(std::type_identity<T>) {
      map<T>(from, to, count, [](Wide x) { return static_cast<T>(x); });
    });
  } else if constexpr (std::is_integral_v<Wide>) {
    visit_unsigned(size_of(type), [&]<typename T>(std::type_identity<T>) {
      map<T>(from, to, count, [](Wide x) { return static_cast<T>(x); });
    });
  } else {
    visit_type<kIntegers>(type, [&]<typename T>(std::type_identity<T>) {
      map<T>(from, to, count, [](Wide x) { return truncate<T>(x); });
    });
  }
}

/// Converts by way of Wide, in blocks that stay in L1. widen(first, count, wide) fills one.
template <typename Wide, typename Widen>
void convert_through(ElementType type, void* to, Index count, Widen widen) {
  if (type == element_type_of<Wide>()) {
    widen(0, count, static_cast<Wide*>(to));
    return;
  }

  constexpr Index kBlock = 512;
  Wide wide[kBlock];
  for (Index first = 0; first < count; first += kBlock) {
    const Index length = std::min(kBlock, count - first);
    widen(first, length, wide);
    narrow(wide, type, static_cast<std::byte*>(to) + first * size_of(type), length);
  }
}

}  // namespace

void convert(ElementType from_type, const void* from, ElementType to_type, void* to, Index count) {
  if (from_type == to_type) {
    std::memcpy(to, from, count * size_of(to_type));
    return;
  }

  if (kNarrowFloats.contains(from_type)) {
    using enum kernels::WeightType;
    convert_through<float>(to_type, to, count, [&](Index first, Index length, float* wide) {
      active_kernels().widen({.in = static_cast<const std::uint16_t*>(from) + first,
                              .type = from_type == ElementType::Float16 ? Float16 : BFloat16,
                              .out = wide,
                              .count = length});
    });
    return;
  }

  if (from_type == ElementType::Bool) {
    convert_through<std::int32_t>(
        to_type, to, count, [&](Index first, Index length, std::int32_t* wide) {
          map<std::int32_t>(static_cast<const std::uint8_t*>(from) + first, wide, length,
                            [](std::uint8_t x) { return x != 0; });
        });
    return;
  }

  visit_type<kNumbers>(from_type, [&]<typename T>(std::type_identity<T>) {
    const auto* const source = static_cast<const T*>(from);
    if constexpr (sizeof(T) < 4 || std::is_same_v<T, std::uint32_t>) {
      using Wide = std::conditional_t<sizeof(T) < 4, std::int32_t, std::int64_t>;
      convert_through<Wide>(to_type, to, count, [&](Index first, Index length, Wide* wide) {
        std::copy_n(source + first, length, wide);
      });
    } else {
      narrow(source, to_type, to, count);
    }
  });
}

}  // namespace redshank::compute
