#include "graph/misfit.h"

#include "base/element_types.h"
#include "redshank/sparse_tensor.h"

namespace redshank {
namespace {

std::string describe(const Value& value) {
  if (value.is_tensor()) return text("a tensor of {}", to_string(value.tensor().type()));
  if (value.is_sparse_tensor())
    return text("a sparse tensor of {}", to_string(value.sparse_tensor().values().type()));
  if (value.is_map()) {
    return text("a map from {} to {}", to_string(value.map().keys().type()),
                to_string(value.map().values().type()));
  }
  if (value.is_sequence()) return "a sequence";
  if (value.is_tuple()) return "a tuple";
  return value ? "a function" : "nothing";
}

/// The part of `value` that is not what `containers` of tensors of `type` would hold, or null.
const Value* find_part(const Value& value, std::span<const Container> containers,
                       ElementType type) {
  const auto unless = [&](bool fits) { return fits ? nullptr : &value; };
  if (containers.empty()) return unless(value.is_tensor() && value.tensor().type() == type);

  switch (containers.front().kind) {
    case Container::Kind::Optional:
      return value ? find_part(value, containers.subspan(1), type) : nullptr;
    case Container::Kind::Sparse:
      return unless(value.is_sparse_tensor() && value.sparse_tensor().values().type() == type);
    case Container::Kind::Map:
      return unless(value.is_map() && value.map().keys().type() == containers.front().key_type &&
                    value.map().values().type() == type);
    case Container::Kind::Sequence: break;
  }

  if (!value.is_sequence()) return &value;
  for (const Sequence sequence = value.sequence(); const Value& item : sequence.items()) {
    if (const Value* const part = find_part(item, containers.subspan(1), type)) return part;
  }
  return nullptr;
}

}  // namespace

std::optional<std::string> find_misfit(const Value& value, const ValueType& type) {
  const Value* const part = find_part(value, type.containers, type.element);
  if (part == nullptr) return std::nullopt;
  return text("{} {} but must be {}", part == &value ? "is" : "holds", describe(*part),
              to_string(type));
}

}  // namespace redshank
