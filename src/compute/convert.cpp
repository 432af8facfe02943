// A conversion has two halves: to a wide type that holds the source exactly, and from that to the
// target. Five wide types thus stand in for all the sources.

#include "compute/convert.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/element_types.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

constexpr TypeSet kMinifloats{kNarrowFloats, kTinyFloats};

/// What lies between two steps is made in blocks of this many elements, which stay in L1.
constexpr Index kBlock = 512;

struct Target {
  ElementType type;
  void* data;
  Float8Rounding rounding;

  [[nodiscard]] Target from(Index first) const {
    return {type, element_at(data, type, first), rounding};
  }
};

/// An integer type of fewer than eight bits.
class TinyInteger {
 public:
  explicit TinyInteger(ElementType type)
      : mask_((1 << bits_of(type)) - 1),
        sign_(type == ElementType::Int4 || type == ElementType::Int2 ? (mask_ + 1) / 2 : 0) {}

  [[nodiscard]] std::uint8_t low_bits(int x) const { return static_cast<std::uint8_t>(x & mask_); }
  [[nodiscard]] int value_of(int bits) const { return (low_bits(bits) ^ sign_) - sign_; }

 private:
  int mask_;
  int sign_;
};

/// The float32 next to `value` whose last bit is set, unless one equals it. Unlike the nearest,
/// this can be rounded again to a narrower type with the result of rounding once.
template <typename Wide>
float round_to_odd(Wide value) {
  using Exact =
      std::conditional_t<std::is_integral_v<Wide> && sizeof(Wide) == 8, long double, double>;
  const auto nearest = static_cast<float>(value);
  const Exact wanted = std::abs(static_cast<Exact>(value));
  const Exact got = std::abs(nearest);
  const std::uint32_t truncated = std::bit_cast<std::uint32_t>(nearest) - (got > wanted ? 1 : 0);
  return std::bit_cast<float>(truncated | (got != wanted ? 1 : 0));
}

template <typename To, typename From, typename Function>
void map(const From* from, void* to, Index count, Function function) {
  std::transform(from, from + count, static_cast<To*>(to), function);
}

template <typename Wide>
void narrow(const Wide* from, const Target& to, Index count);

/// Converts by way of Wide. widen(first, count, wide) fills a block.
template <typename Wide, typename Widen>
void convert_through(const Target& to, Index count, Widen widen) {
  if (to.type == element_type_of<Wide>()) {
    widen(0, count, static_cast<Wide*>(to.data));
    return;
  }

  Wide wide[kBlock];
  for (Index first = 0; first < count; first += kBlock) {
    const Index length = std::min(kBlock, count - first);
    widen(first, length, wide);
    narrow(wide, to.from(first), length);
  }
}

/// The same, where `widen` gives the Wide for one element.
template <typename Wide, typename From, typename Widen>
void convert_each_through(const From* from, const Target& to, Index count, Widen widen) {
  convert_through<Wide>(to, count, [=](Index first, Index length, Wide* wide) {
    map<Wide>(from + first, wide, length, widen);
  });
}

template <typename Wide>
void narrow_to_integers(const Wide* from, const Target& to, Index count) {
  if (kTinyIntegers.contains(to.type)) {
    map<std::uint8_t>(from, to.data, count, [tiny = TinyInteger(to.type)](Wide x) {
      if constexpr (std::is_integral_v<Wide>) {
        return tiny.low_bits(static_cast<int>(x));
      } else {
        const int whole = truncate<int>(x);
        return tiny.low_bits(tiny.value_of(whole) == whole ? whole : 0);
      }
    });
  } else if constexpr (std::is_integral_v<Wide>) {
    visit_unsigned(size_of(to.type), [&]<typename T>(std::type_identity<T>) {
      map<T>(from, to.data, count, [](Wide x) { return static_cast<T>(x); });
    });
  } else {
    visit_type<kIntegers>(to.type, [&]<typename T>(std::type_identity<T>) {
      map<T>(from, to.data, count, [](Wide x) { return truncate<T>(x); });
    });
  }
}

template <typename Wide>
void narrow(const Wide* from, const Target& to, Index count) {
  if (to.type == ElementType::Bool) {
    map<std::uint8_t>(from, to.data, count, [](Wide x) { return x != 0; });
  } else if (kFloats.contains(to.type)) {
    visit_type<kFloats>(to.type, [&]<typename T>(std::type_identity<T>) {
      map<T>(from, to.data, count, [](Wide x) { return static_cast<T>(x); });
    });
  } else if (!kMinifloats.contains(to.type)) {
    narrow_to_integers(from, to, count);
  } else if constexpr (std::is_same_v<Wide, float>) {
    encode_minifloats(from, to.type, to.data, count, to.rounding);
  } else {
    convert_each_through<float>(from, to, count, [](Wide x) { return round_to_odd(x); });
  }
}

}  // namespace

void convert(ElementType from_type, const void* from, ElementType to_type, void* to, Index count,
             Float8Rounding rounding) {
  const Target target{to_type, to, rounding};
  const auto* const bytes = static_cast<const std::uint8_t*>(from);
  if (count == 0) return;

  if (from_type == to_type) {
    std::memcpy(to, from, count * size_of(to_type));
  } else if (kMinifloats.contains(from_type)) {
    convert_through<float>(target, count, [&](Index first, Index length, float* wide) {
      decode_minifloats(from_type, element_at(from, from_type, first), wide, length);
    });
  } else if (kTinyIntegers.contains(from_type)) {
    convert_each_through<std::int32_t>(
        bytes, target, count,
        [tiny = TinyInteger(from_type)](std::uint8_t x) { return tiny.value_of(x); });
  } else if (from_type == ElementType::Bool) {
    convert_each_through<std::int32_t>(bytes, target, count, [](std::uint8_t x) { return x != 0; });
  } else {
    visit_type<kNumbers>(from_type, [&]<typename T>(std::type_identity<T>) {
      const auto* const source = static_cast<const T*>(from);
      if constexpr (sizeof(T) < 4 || std::is_same_v<T, std::uint32_t>) {
        using Wide = std::conditional_t<sizeof(T) < 4, std::int32_t, std::int64_t>;
        convert_each_through<Wide>(source, target, count, [](T x) { return x; });
      } else {
        narrow(source, target, count);
      }
    });
  }
}

}  // namespace redshank::compute
