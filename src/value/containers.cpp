// Tuples, and the sequences and maps that are made of them.

#include <algorithm>
#include <utility>

#include "redshank/function.h"
#include "value/device_tensor.h"
#include "value/tuple.h"

namespace redshank {
namespace {

Ref<TupleObject> tuple_of(std::span<const Value> fields, TupleObject::Tag tag) {
  if (!std::in_range<std::uint32_t>(fields.size())) {
    fail(ErrorCode::InvalidArgument, "A container cannot hold {} items.", fields.size());
  }
  Ref<TupleObject> tuple = TupleObject::make(fields.size(), tag);
  std::ranges::copy(fields, tuple->fields().begin());
  return tuple;
}

bool is_plain_vector(const Tensor& tensor) {
  return tensor && tensor.shape().size() == 1 && tensor.is_dense() && is_aligned(tensor);
}

}  // namespace

bool Value::is_sequence() const noexcept { return has_tag(*this, TupleObject::Tag::Sequence); }
bool Value::is_tuple() const noexcept { return has_tag(*this, TupleObject::Tag::Plain); }
bool Value::is_map() const noexcept { return has_tag(*this, TupleObject::Tag::Map); }

Sequence Value::sequence() const {
  if (!is_sequence()) fail(ErrorCode::InvalidArgument, "The value is not a sequence.");
  return Handles::as<Sequence>(*this);
}

Map Value::map() const {
  if (!is_map()) fail(ErrorCode::InvalidArgument, "The value is not a map.");
  return Handles::as<Map>(*this);
}

Tuple Value::tuple() const {
  if (!is_tuple()) fail(ErrorCode::InvalidArgument, "The value is not a tuple.");
  return Handles::as<Tuple>(*this);
}

Tuple Tuple::of(std::span<const Value> fields) {
  return Handles::make<Tuple>(tuple_of(fields, TupleObject::Tag::Plain));
}

std::span<const Value> Tuple::fields() const noexcept {
  return Handles::get<TupleObject>(*this).fields();
}

Sequence Sequence::of(std::span<const Value> items) {
  for (const Value& item : items) require_on_host(item, "An item of a sequence");
  return Handles::make<Sequence>(tuple_of(items, TupleObject::Tag::Sequence));
}

std::span<const Value> Sequence::items() const noexcept {
  return Handles::get<TupleObject>(*this).fields();
}

Map Map::of(Tensor keys, Tensor values) {
  for (const Tensor* const part : {&keys, &values}) require_on_host(*part, "A part of a map");
  if (!is_plain_vector(keys) || !is_plain_vector(values) || keys.size() != values.size()) {
    fail(ErrorCode::InvalidArgument,
         "A map's keys and values must be dense, aligned vectors of one length.");
  }
  Ref<TupleObject> tuple = TupleObject::make(2, TupleObject::Tag::Map);
  tuple->fields()[0] = std::move(keys);
  tuple->fields()[1] = std::move(values);
  return Handles::make<Map>(std::move(tuple));
}

Tensor Map::keys() const { return Handles::get<TupleObject>(*this).fields()[0].tensor(); }
Tensor Map::values() const { return Handles::get<TupleObject>(*this).fields()[1].tensor(); }

}  // namespace redshank
