#include "compute/radix_packing.h"

#include <algorithm>
#include <bit>

namespace redshank::compute {
namespace {

/// The bits that it goes to must be zero.
void write_field(std::uint8_t* bytes, Index bit, int width, std::uint64_t value) {
  std::uint8_t* byte = bytes + bit / 8;
  const auto shift = static_cast<int>(bit % 8);
  *byte |= static_cast<std::uint8_t>(value << shift);
  for (int done = 8 - shift; done < width; done += 8)
    *++byte = static_cast<std::uint8_t>(value >> done);
}

std::uint64_t read_field(const std::uint8_t* bytes, Index bit, int width) {
  const std::uint8_t* byte = bytes + bit / 8;
  const auto shift = static_cast<int>(bit % 8);
  std::uint64_t value = *byte >> shift;
  for (int done = 8 - shift; done < width; done += 8) value |= std::uint64_t{*++byte} << done;
  return value & ((std::uint64_t{1} << width) - 1);
}

}  // namespace

RadixPacking::RadixPacking(Index radix, Index group_size) : radix_(radix), group_size_(group_size) {
  if (radix < 2 || radix > 256)
    fail(ErrorCode::InvalidGraph, "needs a radix from 2 to 256, not {}.", radix);
  if (group_size < 1)
    fail(ErrorCode::InvalidGraph, "needs a positive group_size, not {}.", group_size);
  for (Index digit = 0; digit < group_size; ++digit) {
    if (__builtin_mul_overflow(numbers_, radix, &numbers_)) {
      fail(ErrorCode::InvalidGraph, "cannot fit {} digits of radix {} in an int64.", group_size,
           radix);
    }
  }
  group_bits_ = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(numbers_ - 1)));
}

Index RadixPacking::bits_for(Index count) const {
  return checked_multiply(ceil_div(count, group_size_), group_bits_);
}

void RadixPacking::pack(std::span<const std::uint8_t> codes, std::span<std::uint8_t> bytes) const {
  std::ranges::fill(bytes, 0);
  Index bit = 0;
  for (Index first = 0; first < std::ssize(codes); first += group_size_, bit += group_bits_) {
    Index number = 0;
    for (Index i = std::min(first + group_size_, std::ssize(codes)) - 1; i >= first; --i) {
      if (codes[i] >= radix_)
        fail(ErrorCode::InvalidArgument, "needs codes below {}, but one is {}.", radix_, codes[i]);
      number = number * radix_ + codes[i];
    }
    write_field(bytes.data(), bit, group_bits_, number);
  }
}

void RadixPacking::unpack(const std::uint8_t* bytes, std::span<std::uint8_t> codes) const {
  Index bit = 0;
  for (Index first = 0; first < std::ssize(codes); first += group_size_, bit += group_bits_) {
    auto number = static_cast<Index>(read_field(bytes, bit, group_bits_));
    if (number >= numbers_)
      fail(ErrorCode::InvalidArgument, "needs groups below {}, but one is {}.", numbers_, number);

    const Index last = std::min(first + group_size_, std::ssize(codes)) - 1;
    for (Index i = first; i <= last; ++i, number /= radix_)
      codes[i] = static_cast<std::uint8_t>(number % radix_);
  }
}

}  // namespace redshank::compute
