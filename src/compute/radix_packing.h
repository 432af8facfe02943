// Small codes packed into a stream of bits, lowest first. Each group of codes is stored as the
// number that has them as its digits, in just enough bits.
#pragma once

#include <cstdint>
#include <span>

#include "base/index.h"

namespace redshank::compute {

class RadixPacking {
 public:
  /// Throws unless the radix is in [2, 256] and a group's number fits an int64.
  RadixPacking(Index radix, Index group_size);

  /// How many bits `count` codes take.
  [[nodiscard]] Index bits_for(Index count) const;

  /// Fills all of `bytes`, with zeros at the end. Throws if a code is not a digit.
  void pack(std::span<const std::uint8_t> codes, std::span<std::uint8_t> bytes) const;

  /// Throws if a group's number has too many digits.
  void unpack(const std::uint8_t* bytes, std::span<std::uint8_t> codes) const;

 private:
  Index radix_;
  Index group_size_;
  Index numbers_ = 1;  // radix ^ group size
  int group_bits_ = 0;
};

}  // namespace redshank::compute
