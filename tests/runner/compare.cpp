#include <algorithm>
#include <cmath>
#include <vector>

#include "compute/convert.h"
#include "runner/values.h"
#include "value/tensor.h"

namespace redshank::runner {
namespace {

using Difference = std::optional<std::string>;

std::string describe(const Value& value) {
  if (value.is_tensor()) {
    return text("{} {}", to_string(value.tensor().type()), to_string(value.tensor().shape()));
  }
  if (value.is_sequence()) return text("a sequence of {}", value.sequence().items().size());
  if (value.is_map()) return text("a map of {}", value.map().keys().size());
  return "nothing";
}

/// The elements as doubles. A complex number gives two.
std::vector<double> numbers_in(const Tensor& tensor) {
  ElementType type = tensor.type();
  const Index count = tensor.size() * (kComplex.contains(type) ? 2 : 1);
  if (type == ElementType::Complex64) type = ElementType::Float32;
  if (type == ElementType::Complex128) type = ElementType::Float64;

  std::vector<double> numbers(count);
  compute::convert(type, tensor.data(), ElementType::Float64, numbers.data(), count);
  return numbers;
}

bool is_close(double actual, double expected, Tolerance tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <=
         tolerance.absolute + tolerance.relative * std::abs(expected);
}

template <typename T>
Difference compare_exactly(const Tensor& actual, const Tensor& expected) {
  const std::span<const T> elements = actual.elements<T>();
  const std::span<const T> wanted = expected.elements<T>();
  const auto [found, missed] = std::ranges::mismatch(elements, wanted);
  if (found == elements.end()) return std::nullopt;
  return text("has {} for element {}, not {}", *found, found - elements.begin(), *missed);
}

Difference compare_tensors(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  const ElementType type = expected.type();
  if (type == ElementType::String) return compare_exactly<std::string_view>(actual, expected);
  if (kIntegers.contains(type)) {
    return visit_type<kIntegers>(type, [&]<typename T>(std::type_identity<T>) {
      return compare_exactly<T>(actual, expected);
    });
  }

  // The onnx package allows bfloat16 two units in the last place.
  if (type == ElementType::BFloat16) tolerance.relative = std::max(tolerance.relative, 0x1p-6);
  const std::vector<double> numbers = numbers_in(actual);
  const std::vector<double> wanted = numbers_in(expected);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (is_close(numbers[i], wanted[i], tolerance)) continue;
    return text("has {} for element {}, not {}", numbers[i], kComplex.contains(type) ? i / 2 : i,
                wanted[i]);
  }
  return std::nullopt;
}

Difference compare_sequences(const Sequence& actual, const Sequence& expected,
                             Tolerance tolerance) {
  for (std::size_t i = 0; i < actual.items().size(); ++i) {
    if (Difference found = find_difference(actual.items()[i], expected.items()[i], tolerance)) {
      return text("has an item {} that {}", i, *found);
    }
  }
  return std::nullopt;
}

/// Entry `i` of a map's keys or values.
Tensor entry_of(const Tensor& vector, Index i) { return view_of(vector, Layout::dense({}), i); }

/// The order of the keys does not matter.
Difference compare_maps(const Map& actual, const Map& expected, Tolerance tolerance) {
  const Index size = expected.keys().size();
  for (Index i = 0; i < size; ++i) {
    const Tensor key = entry_of(expected.keys(), i);
    Index match = 0;
    while (match < size && find_difference(entry_of(actual.keys(), match), key, {})) ++match;
    if (match == size) return text("lacks the key of entry {}", i);

    if (Difference found = find_difference(entry_of(actual.values(), match),
                                           entry_of(expected.values(), i), tolerance)) {
      return text("has an entry {} that {}", i, *found);
    }
  }
  return std::nullopt;
}

}  // namespace

Difference find_difference(const Value& actual, const Value& expected, Tolerance tolerance) {
  if (describe(actual) != describe(expected)) {
    return text("is {}, not {}", describe(actual), describe(expected));
  }
  if (actual.is_tensor()) return compare_tensors(actual.tensor(), expected.tensor(), tolerance);
  if (actual.is_sequence())
    return compare_sequences(actual.sequence(), expected.sequence(), tolerance);
  if (actual.is_map()) return compare_maps(actual.map(), expected.map(), tolerance);
  return std::nullopt;
}

}  // namespace redshank::runner
