#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>

#include "base/index.h"
#include "redshank/value.h"

namespace redshank::compute {

/// Finds the positions of strings or numbers in a list. Any NaN equals any other.
class Vocabulary {
 public:
  static constexpr Index kAbsent = -1;

  /// Which position a word has if it is listed more than once.
  enum class Repeats : std::uint8_t { First, Last };

  /// `words` is a dense vector of strings, of floating-point numbers or of signed integers.
  explicit Vocabulary(Tensor words, Repeats repeats = Repeats::Last);

  /// Finds each of `positions.size()` elements from `first` on. They must be strings if the words
  /// are. Among integers, a floating-point number is truncated.
  void find(ElementType type, const void* elements, Index first, std::span<Index> positions) const;

  /// Calls use(i, position) for each i in [first, last).
  template <typename Use>
  void for_each(ElementType type, const void* elements, Index first, Index last, Use use) const {
    Index positions[kChunk];
    for (; first < last; first += kChunk) {
      const Index count = std::min(kChunk, last - first);
      find(type, elements, first, std::span(positions, count));
      for (Index i = 0; i < count; ++i) use(first + i, positions[i]);
    }
  }

 private:
  static constexpr Index kChunk = 256;

  /// Writes an integer for each number, which is the same for numbers that are equal as words.
  void encode(ElementType type, const void* numbers, std::span<Index> codes) const;

  Tensor words_;
  std::unordered_map<std::string_view, Index> strings_;
  std::unordered_map<Index, Index> numbers_;
};

}  // namespace redshank::compute
