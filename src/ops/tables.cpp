#include "ops/tables.h"

#include <cstring>

#include "compute/convert.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

/// The number of elements, or -1 if it is not a list.
Index length_of(const Attribute& list) {
  if (const auto* integers = std::get_if<Integers>(&list)) return std::ssize(*integers);
  if (const auto* reals = std::get_if<Floats>(&list)) return std::ssize(*reals);
  if (const auto* strings = std::get_if<Strings>(&list)) return std::ssize(*strings);
  if (const auto* tensor = std::get_if<Tensor>(&list)) return tensor->size();
  return -1;
}

}  // namespace

AnyList::AnyList(const Attributes& attributes, std::initializer_list<std::string_view> names)
    : name_(*names.begin()) {
  for (const std::string_view name : names) {
    const auto entry = attributes.entries().find(name);
    if (entry == attributes.entries().end()) continue;

    const Index length = length_of(entry->second);
    if (length < 0) fail(ErrorCode::InvalidGraph, "needs a list as '{}'.", name);
    if (length > 0 && size() > 0)
      fail(ErrorCode::InvalidGraph, "cannot have both '{}' and '{}'.", name_, name);
    if (size() > 0) continue;
    name_ = name;
    list_ = &entry->second;
  }
}

ElementType AnyList::type() const {
  if (list_ == nullptr) fail(ErrorCode::InvalidGraph, "needs '{}' or its like.", name_);
  if (const auto* tensor = std::get_if<Tensor>(list_)) return tensor->type();
  if (std::holds_alternative<Strings>(*list_)) return ElementType::String;
  return std::holds_alternative<Floats>(*list_) ? ElementType::Float32 : ElementType::Int64;
}

Index AnyList::size() const { return list_ != nullptr ? length_of(*list_) : 0; }

Tensor AnyList::tensor() const {
  const ElementType element = type();
  const Extents shape{size()};
  if (const auto* tensor = std::get_if<Tensor>(list_))
    return view_of(*tensor, Layout::dense(shape));
  if (element == ElementType::Int64) return vector_of(std::get<Integers>(*list_));
  if (element == ElementType::Float32) return tensor_of<float>(shape, std::get<Floats>(*list_));

  const auto& strings = std::get<Strings>(*list_);
  return Tensor::of_strings(shape, std::vector<std::string_view>(strings.begin(), strings.end()));
}

std::vector<double> AnyList::numbers() const {
  if (size() == 0) return {};
  if (!kReals.contains(type())) fail(ErrorCode::InvalidGraph, "needs numbers as '{}'.", name_);

  std::vector<double> values(size());
  compute::convert(type(), tensor().data(), ElementType::Float64, values.data(), size());
  return values;
}

void AnyList::require_comparable(ElementType other) const {
  if ((type() == ElementType::String) != (other == ElementType::String)) {
    fail(ErrorCode::InvalidGraph, "cannot look up {} in '{}', which holds {}.", to_string(other),
         name_, to_string(type()));
  }
}

void require_length(std::string_view name, Index length, Index wanted) {
  if (length != wanted)
    fail(ErrorCode::InvalidGraph, "has {} elements in '{}', but needs {}.", length, name, wanted);
}

void copy_element(const Tensor& vector, Index from, void* array, Index to) {
  visit_size(size_of(vector.type()), [&]<typename T>(std::type_identity<T>) {
    std::memcpy(static_cast<T*>(array) + to, static_cast<const T*>(vector.data()) + from,
                sizeof(T));
  });
}

}  // namespace redshank::ops
