#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "redshank/element_type.h"
#include "redshank/export.h"

namespace redshank {

class Function;
class Map;
class Object;
class Sequence;
class SparseTensor;
class Tensor;
class Tuple;

/// What a model takes and gives. A Value is a counted handle: its copies share their contents, and
/// different copies may be used on different threads. An optional is the value that it holds, or
/// else a handle to nothing.
class REDSHANK_API Value {
 public:
  /// A handle to nothing.
  Value() = default;
  Value(const Value& other) noexcept;
  Value(Value&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Value& operator=(Value other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Value() {
    if (object_ != nullptr) release();
  }

  explicit operator bool() const noexcept { return object_ != nullptr; }

  [[nodiscard]] bool is_tensor() const noexcept;
  [[nodiscard]] bool is_sequence() const noexcept;
  [[nodiscard]] bool is_map() const noexcept;
  [[nodiscard]] bool is_sparse_tensor() const noexcept;
  [[nodiscard]] bool is_tuple() const noexcept;
  [[nodiscard]] bool is_function() const noexcept;

  // This value as a particular kind. Each throws if it is another.
  [[nodiscard]] Tensor tensor() const;
  [[nodiscard]] Sequence sequence() const;
  [[nodiscard]] Map map() const;
  [[nodiscard]] SparseTensor sparse_tensor() const;
  [[nodiscard]] Tuple tuple() const;
  [[nodiscard]] Function function() const;

 private:
  friend struct Handles;
  void release() noexcept;

  Object* object_ = nullptr;
};

/// A strided view of an array of elements.
class REDSHANK_API Tensor : public Value {
 public:
  using Sizes = std::span<const std::int64_t>;

  /// A handle to nothing. Only what Value offers may be called on it.
  Tensor() = default;

  /// A dense, row-major tensor whose elements are not initialised. Strings are empty.
  static Tensor allocate(ElementType type, Sizes shape);

  /// A dense tensor that holds a copy of `strings`, which are in row-major order.
  static Tensor of_strings(Sizes shape, std::span<const std::string_view> strings);

  /// A tensor over the caller's memory, which must last as long as the tensor is used. `owner` is
  /// kept for that long. Strides count elements; none means dense and row-major.
  static Tensor borrow(ElementType type, Sizes shape, void* data, Sizes strides = {},
                       std::shared_ptr<const void> owner = {});

  [[nodiscard]] ElementType type() const noexcept;
  [[nodiscard]] Sizes shape() const noexcept;
  [[nodiscard]] Sizes strides() const noexcept;

  /// The number of elements.
  [[nodiscard]] std::int64_t size() const noexcept;

  /// Whether the elements lie in row-major order with no gaps. A session's outputs always do.
  [[nodiscard]] bool is_dense() const noexcept;

  /// The address of the first element.
  [[nodiscard]] void* data() const noexcept;

  /// The elements. Throws unless the tensor is dense, aligned and of type T.
  template <typename T>
  [[nodiscard]] std::span<T> elements() const {
    return {static_cast<T*>(checked_data(element_type_of<T>())), static_cast<std::size_t>(size())};
  }

 private:
  [[nodiscard]] void* checked_data(ElementType wanted) const;
};

/// A list of tensors or of maps.
class REDSHANK_API Sequence : public Value {
 public:
  /// A handle to nothing. Only what Value offers may be called on it.
  Sequence() = default;

  /// A sequence that shares `items`.
  static Sequence of(std::span<const Value> items);

  [[nodiscard]] std::span<const Value> items() const noexcept;
};

/// Keys and their values, as two vectors of one length. Maps may share them, so do not write to
/// them.
class REDSHANK_API Map : public Value {
 public:
  /// A handle to nothing. Only what Value offers may be called on it.
  Map() = default;

  /// A map that shares `keys` and `values`, which must be dense and aligned.
  static Map of(Tensor keys, Tensor values);

  [[nodiscard]] Tensor keys() const;
  [[nodiscard]] Tensor values() const;
};

}  // namespace redshank
