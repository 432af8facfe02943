#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "value/object.h"

namespace redshank {

/// Algebraic data: a tag that names the constructor, and its fields in place after it.
class Tuple : public Object {
 public:
  static constexpr ObjectKind kKind = ObjectKind::Tuple;

  /// A tuple of `size` empty fields. A plain one, such as an operator's results, has the tag 0.
  static Ref<Tuple> make(std::uint32_t size, std::uint32_t tag = 0) {
    return make_object<Tuple, Value>(size, size, tag);
  }

  Tuple(std::uint32_t size, std::uint32_t tag) noexcept : Object(kKind), size_(size), tag_(tag) {
    std::uninitialized_default_construct_n(fields().data(), size);
  }
  ~Tuple() { std::destroy_n(fields().data(), size_); }

  [[nodiscard]] std::uint32_t tag() const { return tag_; }
  std::span<Value> fields() { return {in_place_array<Value>(this), size_}; }

 private:
  std::uint32_t size_;
  std::uint32_t tag_;
};

}  // namespace redshank
