// Counted objects. Every value is one: an eight-byte header, its fields, and then perhaps an array
// in the same allocation.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "redshank/value.h"

namespace redshank {

enum class ObjectKind : std::uint32_t { Storage, Tensor, Tuple, Function };

class Object {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  [[nodiscard]] ObjectKind kind() const { return kind_; }

  /// Whether more than one handle holds this.
  [[nodiscard]] bool is_shared() const { return count_.load(std::memory_order_acquire) > 1; }

  void retain() noexcept { count_.fetch_add(1, std::memory_order_relaxed); }
  void release() noexcept {
    if (count_.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy();
  }

 protected:
  explicit Object(ObjectKind kind) : kind_(kind) {}
  ~Object() = default;

 private:
  void destroy() noexcept;

  std::atomic<std::uint32_t> count_ = 1;
  ObjectKind kind_;
};

/// Holds one count of an object.
template <typename T>
class Ref {
 public:
  Ref() = default;
  Ref(const Ref& other) noexcept : object_(other.object_) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(Ref&& other) noexcept : object_(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  /// Takes over a count that the caller holds.
  static Ref adopt(T* object) {
    Ref ref;
    ref.object_ = object;
    return ref;
  }

  /// Hands the count to the caller.
  [[nodiscard]] T* leak() noexcept { return std::exchange(object_, nullptr); }

  [[nodiscard]] T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_ = nullptr;
};

/// Makes a T that is followed by room for `count` Elements, which T constructs and destroys.
template <typename T, typename Element = std::byte, typename... Arguments>
Ref<T> make_object(std::size_t count, Arguments&&... arguments) {
  static_assert(sizeof(T) % alignof(Element) == 0);
  static_assert(noexcept(T(std::forward<Arguments>(arguments)...)));
  void* const memory = ::operator new(sizeof(T) + count * sizeof(Element));
  return Ref<T>::adopt(new (memory) T(std::forward<Arguments>(arguments)...));
}

/// The array that make_object placed after `object`.
template <typename Element, typename T>
Element* in_place_array(T* object) {
  return reinterpret_cast<Element*>(object + 1);
}

/// Passes between the public handles and the objects behind them.
struct Handles {
  /// The object behind `value`, or null if it is not a T.
  template <typename T>
  static T* find(const Value& value) {
    Object* const object = value.object_;
    return object != nullptr && object->kind() == T::kKind ? static_cast<T*>(object) : nullptr;
  }

  /// The object behind `value`, which must be a T.
  template <typename T>
  static T& get(const Value& value) {
    return *static_cast<T*>(value.object_);
  }

  /// Another handle to the object behind `value`, which must be of Handle's kind.
  template <typename Handle>
  static Handle as(Value value) {
    Handle handle;
    std::swap(handle.object_, value.object_);
    return handle;
  }

  template <typename Handle, typename T>
  static Handle make(Ref<T> object) {
    Handle handle;
    handle.object_ = object.leak();
    return handle;
  }
};

}  // namespace redshank
