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

  enum class Tag : std::uint32_t { Plain, Sequence, Map };

  /// A tuple of `size` empty fields.
  static Ref<Tuple> make(std::uint32_t size, Tag tag = Tag::Plain) {
    return make_object<Tuple, Value>(size, size, tag);
  }

  Tuple(std::uint32_t size, Tag tag) noexcept : Object(kKind), size_(size), tag_(tag) {
    std::uninitialized_default_construct_n(fields().data(), size);
  }
  ~Tuple() { std::destroy_n(fields().data(), size_); }

  [[nodiscard]] Tag tag() const { return tag_; }
  std::span<Value> fields() { return {in_place_array<Value>(this), size_}; }

 private:
  std::uint32_t size_;
  Tag tag_;
};

}  // namespace redshank
