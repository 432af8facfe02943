#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "value/object.h"

namespace redshank {

/// Algebraic data: a tag that names the constructor, and its fields in place after it.
class TupleObject : public Object {
 public:
  static constexpr ObjectKind kKind = ObjectKind::Tuple;

  enum class Tag : std::uint32_t { Plain, Sequence, Map, Coordinates, CompressedRows, Blocks };

  /// A tuple of `size` empty fields.
  static Ref<TupleObject> make(std::uint32_t size, Tag tag = Tag::Plain) {
    return make_object<TupleObject, Value>(size, size, tag);
  }

  TupleObject(std::uint32_t size, Tag tag) noexcept : Object(kKind), size_(size), tag_(tag) {
    std::uninitialized_default_construct_n(fields().data(), size);
  }
  ~TupleObject() { std::destroy_n(fields().data(), size_); }

  [[nodiscard]] Tag tag() const { return tag_; }
  std::span<Value> fields() { return {in_place_array<Value>(this), size_}; }

 private:
  std::uint32_t size_;
  Tag tag_;
};

/// Whether `value` is a tuple with this tag.
inline bool has_tag(const Value& value, TupleObject::Tag tag) {
  const TupleObject* const tuple = Handles::find<TupleObject>(value);
  return tuple != nullptr && tuple->tag() == tag;
}

}  // namespace redshank
