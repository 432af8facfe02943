#include "value/tensor.h"

#include <cstdint>
#include <cstring>

#include "base/element_count.h"
#include "base/require_memory.h"
#include "value/device_tensor.h"

namespace redshank {
namespace {

const TensorObject& object_of(const Tensor& tensor) { return Handles::get<TensorObject>(tensor); }

/// Checks what a caller says of a new tensor.
void check_description(ElementType type, std::span<const Index> shape) {
  if (!kAllTypes.contains(type)) {
    fail(ErrorCode::InvalidArgument, "A tensor cannot have element type {}.",
         static_cast<int>(type));
  }

  if (!element_count(shape)) {
    fail(ErrorCode::InvalidArgument, "A tensor cannot have the shape {}.", to_string(shape));
  }
}

template <typename Result, TypeSet Types>
SmallVector<Result> read_as(const Tensor& tensor) {
  const std::span<const Index> shape = tensor.shape();
  const std::span<const Index> strides = tensor.strides();
  const auto* const data = static_cast<const std::byte*>(tensor.data());
  require_memory(tensor.size(), sizeof(Result));  // a view may have any size
  SmallVector<Result> values(tensor.size());

  visit_type<Types>(tensor.type(), [&]<typename T>(std::type_identity<T>) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      Index offset = 0;
      auto rest = static_cast<Index>(i);
      for (std::size_t axis = shape.size(); axis-- > 1; rest /= shape[axis]) {
        offset += rest % shape[axis] * strides[axis];
      }
      if (!shape.empty()) offset += rest * strides[0];

      T value;
      std::memcpy(&value, data + offset * Index{sizeof(T)}, sizeof(T));
      values[i] =
          static_cast<Result>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number
    }
  });
  return values;
}

}  // namespace

TensorObject::TensorObject(ElementType element_type, const Layout& layout, Ref<Storage>&& memory,
                           void* first) noexcept
    : Object(kKind),
      type(element_type),
      dense(layout.is_dense()),
      rank(layout.rank()),
      storage(std::move(memory)),
      data(first) {
  std::ranges::copy(layout.strides,
                    std::ranges::copy(layout.shape, in_place_array<Index>(this)).out);
}

Tensor make_tensor(ElementType type, const Layout& layout, Ref<Storage> storage, const void* data) {
  return Handles::make<Tensor>(make_object<TensorObject, Index>(
      2 * layout.rank(), type, layout, std::move(storage), const_cast<void*>(data)));
}

Tensor allocate_tensor(ElementType type, const Layout& layout,
                       const std::shared_ptr<BufferPool>& pool) {
  const Index bytes = checked_multiply(layout.size(), static_cast<Index>(size_of(type)));
  Ref<Storage> storage = Storage::allocate(bytes, pool);
  void* const data = storage->owned();
  if (type == ElementType::String) {
    std::uninitialized_value_construct_n(static_cast<std::string_view*>(data), layout.size());
  }
  return make_tensor(type, layout, std::move(storage), data);
}

void own_characters(const Tensor& tensor) {
  Storage& storage = *object_of(tensor).storage;
  if (tensor.type() != ElementType::String || storage.owned() == nullptr || storage.characters)
    return;

  const std::span strings(reinterpret_cast<std::string_view*>(storage.owned()),
                          storage.owned_size() / sizeof(std::string_view));
  Index length = 0;
  for (const std::string_view string : strings) length = checked_add(length, std::ssize(string));

  storage.characters_charge = Charge(length);
  storage.characters = std::make_unique_for_overwrite<char[]>(length);
  char* next = storage.characters.get();
  for (std::string_view& string : strings) {
    char* const first = std::exchange(next, std::ranges::copy(string, next).out);
    string = {first, next};
  }
}

bool is_sole_owner(const Value& tensor) {
  const auto& object = Handles::get<TensorObject>(tensor);
  const Storage& storage = *object.storage;
  return object.dense && !object.is_shared() && !storage.is_shared() &&
         storage.owned() != nullptr &&
         storage.owned_size() == checked_product(object.shape()) * size_of(object.type);
}

Tensor view_of(const Tensor& base, const Layout& layout, Index offset) {
  const TensorObject& object = object_of(base);
  const Index bytes = offset * static_cast<Index>(size_of(object.type));
  return make_tensor(object.type, layout, object.storage,
                     static_cast<std::byte*>(object.data) + bytes);
}

Tensor Tensor::allocate(ElementType type, Sizes shape) {
  check_description(type, shape);
  return allocate_tensor(type, Layout::dense(shape));
}

Tensor Tensor::of_strings(Sizes shape, std::span<const std::string_view> strings) {
  check_description(ElementType::String, shape);
  if (checked_product(shape) != std::ssize(strings)) {
    fail(ErrorCode::InvalidArgument, "A tensor of shape {} cannot hold {} strings.",
         to_string(shape), strings.size());
  }
  return tensor_of(shape, strings);
}

Tensor Tensor::borrow(ElementType type, Sizes shape, void* data, Sizes strides,
                      std::shared_ptr<const void> owner) {
  check_description(type, shape);
  if (!strides.empty() && strides.size() != shape.size()) {
    fail(ErrorCode::InvalidArgument, "The strides {} do not suit the shape {}.", to_string(strides),
         to_string(shape));
  }

  const Layout layout =
      strides.empty() ? Layout::dense(shape) : Layout{Extents(shape), Extents(strides)};
  if (data == nullptr && layout.size() > 0) {
    fail(ErrorCode::InvalidArgument, "The data of a tensor of shape {} is null.", to_string(shape));
  }
  return make_tensor(type, layout, Storage::borrow(std::move(owner)), data);
}

ElementType Tensor::type() const noexcept { return object_of(*this).type; }
Tensor::Sizes Tensor::shape() const noexcept { return object_of(*this).shape(); }
Tensor::Sizes Tensor::strides() const noexcept { return object_of(*this).strides(); }
bool Tensor::is_dense() const noexcept { return object_of(*this).dense; }
void* Tensor::data() const noexcept { return object_of(*this).data; }

std::int64_t Tensor::size() const noexcept {
  Index size = 1;
  for (const Index extent : shape()) size *= extent;
  return size;
}

void* Tensor::checked_data(ElementType wanted) const {
  require_on_host(*this, "The tensor");
  if (type() != wanted) {
    fail(ErrorCode::InvalidArgument, "The tensor holds {}, not {}.", to_string(type()),
         to_string(wanted));
  }
  if (!is_dense() || !is_aligned(*this)) {
    fail(ErrorCode::InvalidArgument,
         "The tensor is strided or unaligned. Use data() and strides().");
  }
  return data();
}

Tensor vector_of(std::span<const Index> values) {
  return tensor_of<Index>(Extents{std::ssize(values)}, values);
}

Layout layout_of(const Tensor& tensor) {
  return {Extents(tensor.shape()), Extents(tensor.strides())};
}

const Storage& storage_of(const Tensor& tensor) { return *object_of(tensor).storage; }

bool is_aligned(const Tensor& tensor) {
  const std::size_t alignment = std::min(size_of(tensor.type()), alignof(WidestElement));
  return (reinterpret_cast<std::uintptr_t>(tensor.data()) & (alignment - 1)) == 0;
}

std::span<const std::byte> footprint(const Tensor& tensor) {
  const TensorObject& object = object_of(tensor);
  const auto* const data = static_cast<const std::byte*>(object.data);

  Index lowest = 0;
  Index highest = 0;
  for (std::size_t axis = 0; axis < object.rank; ++axis) {
    if (object.shape()[axis] == 0) return {data, 0};
    const Index reach = (object.shape()[axis] - 1) * object.strides()[axis];
    (reach < 0 ? lowest : highest) += reach;
  }

  const auto size = static_cast<Index>(size_of(object.type));
  return {data + lowest * size, data + (highest + 1) * size};
}

void release_pages(const Tensor& tensor) {
  if (const MappedFile* file = storage_of(tensor).file()) file->release(footprint(tensor));
}

Extents read_integers(const Tensor& tensor) {
  return read_as<Index, TypeSet{kIntegers, ElementType::Bool}>(tensor);
}

SmallVector<double> read_numbers(const Tensor& tensor) {
  return read_as<double, TypeSet{kNumbers, ElementType::Bool}>(tensor);
}

}  // namespace redshank
