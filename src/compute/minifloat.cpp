#include "compute/minifloat.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "base/cpu.h"
#include "base/element_types.h"
#include "base/made_once.h"
#include "kernels/decoder.h"

namespace redshank::compute {
namespace {

// The fields of a float32.
constexpr int kFractionBits = 23;
constexpr int kBias = 127;
constexpr std::int32_t kMagnitude = 0x7fffffff;
constexpr std::int32_t kExponent = 0x7f800000;  // and so its infinity

/// A type with a sign, an exponent and a fraction. The codes are those of positive values.
struct Format {
  ElementType type;
  int sign_bit;
  int fraction_bits;
  int bias;
  std::int32_t largest;   // the code of the largest finite value
  std::int32_t overflow;  // what a larger one becomes: that code, or the next
  std::int32_t nan;
  std::int32_t last_number = kExponent;  // any float32 magnitude above this becomes NaN

  /// Whether NaN has taken the place of negative zero.
  [[nodiscard]] constexpr bool has_one_zero() const { return nan == 1 << sign_bit; }
};

constexpr Format kTinyFormats[] = {
    {ElementType::Float8E4M3FN, 7, 3, 7, 0x7e, 0x7f, 0x7f},
    {ElementType::Float8E4M3FNUZ, 7, 3, 8, 0x7f, 0x80, 0x80},
    {ElementType::Float8E5M2, 7, 2, 15, 0x7b, 0x7c, 0x7e},
    {ElementType::Float8E5M2FNUZ, 7, 2, 16, 0x7f, 0x80, 0x80},
    {ElementType::Float6E2M3, 5, 3, 1, 0x1f, 0x1f, 0},
    {ElementType::Float6E3M2, 5, 2, 3, 0x1f, 0x1f, 0},
    {ElementType::Float4E2M1, 3, 1, 1, 0x7, 0x7, 0},
};

std::size_t tiny_format_index(ElementType type) {
  return std::ranges::find(kTinyFormats, type, &Format::type) - std::begin(kTinyFormats);
}

/// A choice that the compiler cannot make a branch, which would keep a loop from vectorising.
std::int32_t select(bool condition, std::int32_t a, std::int32_t b) {
  return b ^ ((a ^ b) & -static_cast<std::int32_t>(condition));
}

[[gnu::always_inline]] inline std::int32_t encode(float value, const Format& format) {
  const std::int32_t least_normal = (kBias + 1 - format.bias) << kFractionBits;
  const int dropped = kFractionBits - format.fraction_bits;

  // The value that the code for an overflow would have, were it finite.
  const std::int32_t limit =
      (format.overflow << dropped) + ((kBias - format.bias) << kFractionBits);

  const auto bits = std::bit_cast<std::int32_t>(value);
  const std::int32_t absolute = bits & kMagnitude;
  const std::int32_t magnitude = select(absolute < limit, absolute, limit);
  const std::int32_t exponent =
      select(absolute < least_normal, least_normal, magnitude & kExponent);

  // Adding a power of two whose last place is that of the result makes the processor round.
  const std::int32_t power = exponent + (dropped << kFractionBits);
  const float sum = std::bit_cast<float>(magnitude) + std::bit_cast<float>(power);
  const std::int32_t rounded =
      ((exponent - least_normal) >> dropped) + (std::bit_cast<std::int32_t>(sum) - power);

  const std::int32_t code = select(absolute > format.last_number, format.nan, rounded);
  const std::int32_t sign = (bits >> 31) & (1 << format.sign_bit);
  return code | (format.has_one_zero() ? select(code == 0, 0, sign) : sign);
}

std::uint16_t encode_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const bool is_nan = static_cast<std::int32_t>(bits & kMagnitude) > kExponent;
  return static_cast<std::uint16_t>(
      (is_nan ? bits | 0x400000 : bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

// A float8e8m0 is the exponent field of a float32, except that 0 means 2^-127 and this is NaN.
constexpr std::uint8_t kPowerNan = 0xff;

std::uint8_t encode_power(float value, Float8Rounding rounding) {
  const float magnitude = std::abs(value);
  const float in_range = std::clamp(magnitude, 0x1p-127F, 0x1p127F);
  if (std::isnan(value) || (in_range != magnitude && !rounding.saturate)) return kPowerNan;

  using enum Float8Rounding::Direction;
  int exponent = 0;
  const float fraction = std::frexp(in_range, &exponent);  // in [1/2, 1)
  const bool rises = rounding.direction == Up ? fraction > 0.5F
                                              : rounding.direction == Nearest && fraction >= 0.75F;
  return static_cast<std::uint8_t>(kBias + exponent - (rises ? 0 : 1));
}

float decode_power(int code) {
  return code == kPowerNan ? std::numeric_limits<float>::quiet_NaN()
                           : std::ldexp(1.0F, code - kBias);
}

/// Ignores any bits above the sign.
float decode(int byte, const Format& format) {
  using Limits = std::numeric_limits<float>;
  const bool is_negative = (byte >> format.sign_bit & 1) != 0;
  const int code = byte & ((1 << format.sign_bit) - 1);
  if (code == 0 && is_negative && format.has_one_zero()) return Limits::quiet_NaN();

  const int exponent = std::max(code >> format.fraction_bits, 1);
  const int significand = code - ((exponent - 1) << format.fraction_bits);
  float magnitude =
      std::ldexp(static_cast<float>(significand), exponent - format.bias - format.fraction_bits);
  if (code > format.largest) {
    const bool is_infinite = code == format.overflow && code != format.nan;
    magnitude = is_infinite ? Limits::infinity() : Limits::quiet_NaN();
  }
  return is_negative ? -magnitude : magnitude;
}

using ByteValues = std::array<float, 256>;

const ByteValues& values_of(ElementType type) {
  // Float8e8m0, which has no Format, comes last.
  const auto& tables = made_once([] {
    std::array<ByteValues, std::size(kTinyFormats) + 1> all{};
    for (int byte = 0; byte < 256; ++byte) {
      for (std::size_t i = 0; i < std::size(kTinyFormats); ++i)
        all[i][byte] = decode(byte, kTinyFormats[i]);
      all.back()[byte] = decode_power(byte);
    }
    return all;
  });
  return tables[tiny_format_index(type)];
}

}  // namespace

void encode_minifloats(const float* from, ElementType type, void* to, Index count,
                       Float8Rounding rounding) {
  auto* const halves = static_cast<std::uint16_t*>(to);
  auto* const bytes = static_cast<std::uint8_t*>(to);
  const float* const end = from + count;

  if (type == ElementType::Float16) {
    active_kernels().decoder->narrow({from, halves, count});
  } else if (type == ElementType::BFloat16) {
    std::transform(from, end, halves, [](float x) { return encode_bfloat16(x); });
  } else if (type == ElementType::Float8E8M0) {
    std::transform(from, end, bytes, [=](float x) { return encode_power(x, rounding); });
  } else {
    Format format = kTinyFormats[tiny_format_index(type)];
    if (rounding.saturate) format.overflow = format.largest;
    if (format.has_one_zero() && !rounding.fnuz_infinity_saturates) --format.last_number;
    std::transform(from, end, bytes,
                   [=](float x) { return static_cast<std::uint8_t>(encode(x, format)); });
  }
}

void decode_minifloats(ElementType type, const void* from, float* to, Index count) {
  if (kNarrowFloats.contains(type)) {
    using enum kernels::WeightType;
    active_kernels().widen({.in = static_cast<const std::uint16_t*>(from),
                            .type = type == ElementType::Float16 ? Float16 : BFloat16,
                            .out = to,
                            .count = count});
  } else {
    const auto* const bytes = static_cast<const std::uint8_t*>(from);
    std::transform(bytes, bytes + count, to,
                   [&values = values_of(type)](std::uint8_t byte) { return values[byte]; });
  }
}

}  // namespace redshank::compute
