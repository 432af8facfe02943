// For operators that hold a model's lists and tables in their attributes, as those of ai.onnx.ml
// do.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "ops/operator.h"

namespace redshank::ops {

/// A list attribute in place. It is empty if the node has none.
template <typename T>
std::span<const T> list_of(const Attributes& attributes, std::string_view name) {
  const auto* const list = attributes.find<std::vector<T>>(name);
  return list != nullptr ? std::span<const T>(*list) : std::span<const T>();
}

/// A list that may be given under one of several names, each for another type, or as a tensor. It
/// refers to the attributes.
class AnyList {
 public:
  /// Throws if more than one of them has elements.
  AnyList(const Attributes& attributes, std::initializer_list<std::string_view> names);

  /// Throws if the node has none of them.
  [[nodiscard]] ElementType type() const;
  [[nodiscard]] Index size() const;

  /// The elements as a vector. Throws if the node has none of them.
  [[nodiscard]] Tensor tensor() const;

  /// The elements, which must be numbers.
  [[nodiscard]] std::vector<double> numbers() const;

  /// Throws unless the elements can be compared with `other`'s: both are strings, or neither is.
  void require_comparable(ElementType other) const;

 private:
  std::string_view name_;
  const Attribute* list_ = nullptr;
};

/// Throws unless the list called `name` has `wanted` elements.
void require_length(std::string_view name, Index length, Index wanted);

/// Copies element `from` of a vector to element `to` of an array of its type.
void copy_element(const Tensor& vector, Index from, void* array, Index to);

/// A table that is costly to build from a node's attributes. An operator is constructed several
/// times at load, so this waits for prepare, or for the bind of a node that is folded instead.
template <typename T>
class Deferred {
 public:
  using Pointer = std::shared_ptr<const T>;

  explicit Deferred(std::function<Pointer()> build) : build_(std::move(build)) {}

  void prepare() { table_ = get(); }
  [[nodiscard]] Pointer get() const { return table_ ? table_ : build_(); }

 private:
  std::function<Pointer()> build_;
  Pointer table_;
};

}  // namespace redshank::ops
