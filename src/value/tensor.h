// What the engine needs of tensors, beyond the public handle in redshank/value.h.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "base/element_types.h"
#include "base/layout.h"
#include "redshank/value.h"
#include "value/storage.h"

namespace redshank {

/// The object behind a Tensor. Its shape and strides follow it in place.
class TensorObject : public Object {
 public:
  static constexpr ObjectKind kKind = ObjectKind::Tensor;

  TensorObject(ElementType element_type, const Layout& layout, Ref<Storage>&& memory,
               void* first) noexcept;

  [[nodiscard]] std::span<const Index> shape() const {
    return {in_place_array<const Index>(this), rank};
  }
  [[nodiscard]] std::span<const Index> strides() const { return {shape().data() + rank, rank}; }

  ElementType type;
  bool dense;
  std::size_t rank;
  Ref<Storage> storage;
  void* data;
};

/// A tensor whose first element is at `data`, which `storage` keeps alive. It need not be aligned.
Tensor make_tensor(ElementType type, const Layout& layout, Ref<Storage> storage, const void* data);

/// Uninitialised memory for `layout`, which must be dense in some order. Strings are empty.
Tensor allocate_tensor(ElementType type, const Layout& layout,
                       const std::shared_ptr<BufferPool>& pool = {});

/// Operators move strings as views, and leave the characters where they are. This gives a new
/// tensor of strings, once it has been written, its own copy of them. Any other tensor is left as
/// it is.
void own_characters(const Tensor& tensor);

/// Whether this is the only handle to a dense tensor, which fills memory that is its alone.
bool is_sole_owner(const Value& tensor);

/// Another view of the storage of `base`, starting `offset` elements after it.
Tensor view_of(const Tensor& base, const Layout& layout, Index offset = 0);

/// A new tensor that holds `values`.
template <typename T>
Tensor tensor_of(std::span<const Index> shape, std::span<const T> values) {
  Tensor tensor = Tensor::allocate(element_type_of<T>(), shape);
  std::ranges::copy(values, static_cast<T*>(tensor.data()));
  own_characters(tensor);
  return tensor;
}

template <typename T>
Tensor scalar_of(T value) {
  return tensor_of<T>({}, {&value, 1});
}

/// A one-dimensional int64 tensor.
Tensor vector_of(std::span<const Index> values);

Layout layout_of(const Tensor& tensor);
const Storage& storage_of(const Tensor& tensor);

/// Whether the elements may be read through a pointer to their type. A file's often may not.
bool is_aligned(const Tensor& tensor);

/// The memory from the lowest element to the end of the highest.
std::span<const std::byte> footprint(const Tensor& tensor);

/// If the tensor lies in a mapped file, takes its pages out of resident memory until it is next
/// read.
void release_pages(const Tensor& tensor);

// The elements of a small tensor of any layout, in row-major order. The first takes integers and
// booleans; the second also takes float32 and float64.
Extents read_integers(const Tensor& tensor);
SmallVector<double> read_numbers(const Tensor& tensor);

}  // namespace redshank
