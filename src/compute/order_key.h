// Numbers as unsigned integers that sort in the same order.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

namespace redshank::compute {

template <typename T>
using OrderKey = std::conditional_t<sizeof(T) <= 4, std::uint32_t, std::uint64_t>;

/// The two zeros have one key. So have all NaNs, which by default is the highest.
template <typename T>
OrderKey<T> order_key(T x, OrderKey<T> nan_key = ~OrderKey<T>{0}) {
  using Key = OrderKey<T>;
  constexpr int kSignPlace = 8 * sizeof(Key) - 1;
  constexpr Key kSign = Key{1} << kSignPlace;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<Key>(x + 0);
    const Key negative = -(bits >> kSignPlace);
    return std::isnan(x) ? nan_key : bits ^ (negative | kSign);
  } else {
    return static_cast<Key>(x) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

}  // namespace redshank::compute
