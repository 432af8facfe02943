#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <utility>

namespace redshank {

/// A vector of plain values that holds up to N of them without allocating. Binding makes thousands
/// of shapes and strides, nearly all short.
template <typename T, std::size_t N = 6>
  requires std::is_trivially_copyable_v<T>
class SmallVector {
 public:
  using value_type = T;

  // NOLINTNEXTLINE(modernize-use-equals-default): a defaulted one would let {} zero the room
  SmallVector() {}
  explicit SmallVector(std::size_t count, T value = T{}) { resize(count, value); }
  SmallVector(std::initializer_list<T> values) { append(values); }
  explicit SmallVector(std::span<const T> values) { append(values); }

  SmallVector(const SmallVector& other) { copy(other); }
  SmallVector(SmallVector&& other) noexcept { take(other); }

  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) copy(other);
    return *this;
  }

  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      deallocate();
      take(other);
    }
    return *this;
  }

  ~SmallVector() { deallocate(); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  T* data() { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  T& back() { return data_[size_ - 1]; }
  T& operator[](std::size_t i) { return data_[i]; }

  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  [[nodiscard]] const T& back() const { return data_[size_ - 1]; }
  const T& operator[](std::size_t i) const { return data_[i]; }

  /// Elements [first, last), or from `first` to the end.
  [[nodiscard]] std::span<const T> slice(std::size_t first, std::size_t last) const {
    return {data_ + first, last - first};
  }
  [[nodiscard]] std::span<const T> slice(std::size_t first) const { return slice(first, size_); }

  void clear() { size_ = 0; }
  void pop_back() { --size_; }

  void push_back(T value) {
    reserve(size_ + 1);
    data_[size_++] = value;
  }

  /// `values` must not lie in this vector.
  void append(std::span<const T> values) {
    reserve(size_ + values.size());
    T* to = end();
    for (const T& value : values) *to++ = value;
    size_ += values.size();
  }

  void resize(std::size_t count, T value = T{}) {
    reserve(count);
    for (std::size_t i = size_; i < count; ++i) data_[i] = value;
    size_ = count;
  }

  void insert_at(std::size_t position, T value) {
    push_back(value);
    std::rotate(begin() + position, end() - 1, end());
  }

  void erase_at(std::size_t position) {
    std::copy(begin() + position + 1, end(), begin() + position);
    --size_;
  }

  [[nodiscard]] bool contains(const T& value) const {
    return std::find(begin(), end(), value) != end();
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  T* local() { return reinterpret_cast<T*>(local_); }

  void reserve(std::size_t count) {
    if (count > capacity_) [[unlikely]]
      grow(std::max(count, 2 * capacity_));
  }

  [[gnu::noinline]] void grow(std::size_t capacity) {
    T* const larger = new T[capacity];
    std::copy(begin(), end(), larger);
    deallocate();
    data_ = larger;
    capacity_ = capacity;
  }

  void deallocate() {
    if (capacity_ > N) delete[] data_;
  }

  /// Copies N elements, set or not, which takes a few moves and no loop.
  void copy_room(const SmallVector& other) {
    const auto* from = static_cast<const void*>(other.data_);
    asm("" : "+r"(from));  // or g++ warns of those that are not set
    std::memcpy(static_cast<void*>(data_), from, sizeof local_);
  }

  void copy(const SmallVector& other) {
    if (other.size_ <= N) [[likely]] {
      copy_room(other);
      size_ = other.size_;
    } else {
      clear();
      append(other);
    }
  }

  void take(SmallVector& other) {
    if (other.capacity_ > N) {
      data_ = std::exchange(other.data_, other.local());
    } else {
      data_ = local();
      copy_room(other);
    }
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, N);
  }

  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
  alignas(T) std::byte local_[N * sizeof(T)];
  T* data_ = local();
  std::size_t size_ = 0;
  std::size_t capacity_ = N;
};

}  // namespace redshank
