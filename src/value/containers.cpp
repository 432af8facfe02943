// Sequences and maps, which are tuples.

#include <algorithm>
#include <utility>

#include "value/tensor.h"
#include "value/tuple.h"

namespace redshank {
namespace {

bool has_tag(const Value& value, Tuple::Tag tag) {
  const Tuple* const tuple = Handles::find<Tuple>(value);
  return tuple != nullptr && tuple->tag() == tag;
}

bool is_plain_vector(const Tensor& tensor) {
  return tensor && tensor.shape().size() == 1 && tensor.is_dense() && is_aligned(tensor);
}

}  // namespace

bool Value::is_sequence() const noexcept { return has_tag(*this, Tuple::Tag::Sequence); }
bool Value::is_map() const noexcept { return has_tag(*this, Tuple::Tag::Map); }

Sequence Value::sequence() const {
  if (!is_sequence()) fail(ErrorCode::InvalidArgument, "The value is not a sequence.");
  return Handles::as<Sequence>(*this);
}

Map Value::map() const {
  if (!is_map()) fail(ErrorCode::InvalidArgument, "The value is not a map.");
  return Handles::as<Map>(*this);
}

Sequence Sequence::of(std::span<const Value> items) {
  if (!std::in_range<std::uint32_t>(items.size())) {
    fail(ErrorCode::InvalidArgument, "A sequence cannot hold {} items.", items.size());
  }
  Ref<Tuple> tuple = Tuple::make(items.size(), Tuple::Tag::Sequence);
  std::ranges::copy(items, tuple->fields().begin());
  return Handles::make<Sequence>(std::move(tuple));
}

std::span<const Value> Sequence::items() const noexcept {
  return Handles::get<Tuple>(*this).fields();
}

Map Map::of(Tensor keys, Tensor values) {
  if (!is_plain_vector(keys) || !is_plain_vector(values) || keys.size() != values.size()) {
    fail(ErrorCode::InvalidArgument,
         "A map's keys and values must be dense, aligned vectors of one length.");
  }
  Ref<Tuple> tuple = Tuple::make(2, Tuple::Tag::Map);
  tuple->fields()[0] = std::move(keys);
  tuple->fields()[1] = std::move(values);
  return Handles::make<Map>(std::move(tuple));
}

Tensor Map::keys() const { return Handles::get<Tuple>(*this).fields()[0].tensor(); }
Tensor Map::values() const { return Handles::get<Tuple>(*this).fields()[1].tensor(); }

}  // namespace redshank
