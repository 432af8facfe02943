// Operators on the bits of integers.

#include <functional>
#include <limits>
#include <utility>

#include "compute/scalar.h"
#include "ops/elementwise.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

/// No bit depends on another, so one loop over bytes serves every type.
template <typename Function>
std::unique_ptr<Operator> make_bitwise(Setup& setup) {
  const ElementType type = setup.common_type(0, setup.input_count(), kIntegers);
  const auto kernel = [size = static_cast<Index>(size_of(type))](const Batch& batch) {
    auto* const out = static_cast<std::byte*>(batch.out);
    const auto* const a = batch.input<std::byte>(0);
    if constexpr (std::is_invocable_v<Function, std::byte>) {
      map_elements(out, batch.count * size, Function{}, a);
    } else {
      map_elements(out, batch.count * size, Function{}, a, batch.input<std::byte>(1));
    }
  };
  return make_elementwise(setup, {type, kernel});
}

/// Whether a shift leaves any of a T's bits. A negative one leaves none.
template <typename T>
bool keeps_bits(T places) {
  using Unsigned = std::make_unsigned_t<T>;
  return static_cast<Unsigned>(places) < std::numeric_limits<Unsigned>::digits;
}

constexpr auto kShiftLeft = []<typename T>(T x, T places) {
  return static_cast<T>(keeps_bits(places) ? compute::wrapping(x) << places : 0);
};

constexpr auto kShiftRight = []<typename T>(T x, T places) {
  if (keeps_bits(places)) return static_cast<T>(x >> places);
  return static_cast<T>(std::cmp_less(x, 0) ? -1 : 0);
};

std::unique_ptr<Operator> make_bit_shift(Setup& setup) {
  if (!setup.attributes().has("direction"))
    fail(ErrorCode::InvalidGraph, "needs the attribute 'direction'.");
  return setup.choice("direction", {"LEFT", "RIGHT"}) == 0
             ? make_mapping<kIntegers, 2>(setup, kShiftLeft)
             : make_mapping<kIntegers, 2>(setup, kShiftRight);
}

constexpr Definition kOperators[] = {
    {.name = "BitShift", .make = make_bit_shift, .inputs = 2},
    {.name = "BitwiseAnd", .make = make_bitwise<std::bit_and<>>, .inputs = 2},
    {.name = "BitwiseNot", .make = make_bitwise<std::bit_not<>>},
    {.name = "BitwiseOr", .make = make_bitwise<std::bit_or<>>, .inputs = 2},
    {.name = "BitwiseXor", .make = make_bitwise<std::bit_xor<>>, .inputs = 2},
};

}  // namespace

std::span<const Definition> bitwise_operators() { return kOperators; }

}  // namespace redshank::ops
