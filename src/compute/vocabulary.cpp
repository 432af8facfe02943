#include "compute/vocabulary.h"

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "base/element_types.h"
#include "compute/convert.h"

namespace redshank::compute {

Vocabulary::Vocabulary(Tensor words, Repeats repeats) : words_(std::move(words)) {
  const auto list = [&](auto& table, const auto& keys) {
    table.reserve(keys.size());
    for (Index i = 0; i < std::ssize(keys); ++i) {
      const auto entry = table.try_emplace(keys[i], i).first;
      if (repeats == Repeats::Last) entry->second = i;
    }
  };

  if (words_.type() == ElementType::String) {
    list(strings_, words_.elements<std::string_view>());
  } else {
    std::vector<Index> codes(words_.size());
    encode(words_.type(), words_.data(), codes);
    list(numbers_, codes);
  }
}

void Vocabulary::find(ElementType type, const void* elements, Index first,
                      std::span<Index> positions) const {
  const auto look_up = [&](const auto& table, const auto* keys) {
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const auto entry = table.find(keys[i]);
      positions[i] = entry != table.end() ? entry->second : kAbsent;
    }
  };

  if (type == ElementType::String) {
    look_up(strings_, static_cast<const std::string_view*>(elements) + first);
  } else {
    encode(type, element_at(elements, type, first), positions);
    look_up(numbers_, positions.data());
  }
}

void Vocabulary::encode(ElementType type, const void* numbers, std::span<Index> codes) const {
  const bool are_integers = kIntegers.contains(words_.type());

  visit_type<TypeSet{kFloats, kSignedIntegers}>(type, [&]<typename T>(std::type_identity<T>) {
    for (std::size_t i = 0; i < codes.size(); ++i) {
      const T number = static_cast<const T*>(numbers)[i];
      const auto real = static_cast<double>(number);
      if (!are_integers) {
        codes[i] = std::isnan(real) ? -1 : std::bit_cast<Index>(real + 0.0);
      } else if (std::is_integral_v<T> || std::abs(real) < 0x1p63) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number
        codes[i] = static_cast<Index>(number);
      } else {
        codes[i] = std::numeric_limits<Index>::min();
      }
    }
  });
}

}  // namespace redshank::compute
