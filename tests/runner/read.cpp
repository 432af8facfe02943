#include <algorithm>
#include <span>
#include <vector>

#include "compute/convert.h"
#include "formats/onnx_tensor.h"
#include "formats/protobuf.h"
#include "runner/values.h"
#include "value/tensor.h"

namespace redshank::runner {
namespace {

using formats::find_all;
using formats::find_bytes;
using Containers = std::span<const Container>;

/// The field in which a SequenceProto or an OptionalProto keeps values with these containers.
std::uint32_t field_for(Containers held) {
  if (held.empty()) return 3;
  switch (held.front().kind) {
    case Container::Kind::Sequence: return 5;
    case Container::Kind::Map: return 6;
    default: return 7;
  }
}

struct MapProto {
  enum : std::uint32_t { kKeys = 3, kStringKeys = 4, kValues = 5 };
};

Tensor read_keys(std::string_view map, ElementType type) {
  if (type == ElementType::String) {
    const std::vector<std::string_view> keys = find_all(map, MapProto::kStringKeys);
    return Tensor::of_strings(Extents{std::ssize(keys)}, keys);
  }

  Extents numbers;
  for (formats::Message message = formats::message_in(map); message.next(MapProto::kKeys);) {
    formats::append_integers(message, numbers);
  }
  Tensor keys = Tensor::allocate(type, Extents{std::ssize(numbers)});
  compute::convert(ElementType::Int64, numbers.data(), type, keys.data(), keys.size());
  return keys;
}

/// A vector of the single elements of `scalars`. If there are none, its type is `declared`.
Tensor stack(std::span<const Value> scalars, ElementType declared) {
  const ElementType type = scalars.empty() ? declared : scalars.front().tensor().type();
  Tensor vector = Tensor::allocate(type, Extents{std::ssize(scalars)});
  auto* next = static_cast<std::byte*>(vector.data());
  for (const Value& value : scalars) {
    const Tensor scalar = value.tensor();
    if (scalar.type() != type || scalar.size() != 1) {
      fail(ErrorCode::InvalidArgument, "A map's values must be scalars of one type.");
    }
    next = std::ranges::copy(footprint(scalar), next).out;
  }
  own_characters(vector);
  return vector;
}

class ValueReader {
 public:
  ValueReader(formats::Source& source, ElementType type) : source_(source), type_(type) {}

  Value read(std::string_view bytes, Containers containers) {
    if (containers.empty()) return read_tensor(bytes, source_, formats::Ownership::Copy).value;

    const Container outer = containers.front();
    if (outer.kind == Container::Kind::Map) {
      return Map::of(read_keys(bytes, outer.key_type),
                     stack(read_items(find_bytes(bytes, MapProto::kValues), {}), type_));
    }

    const std::vector<Value> items = read_items(bytes, containers.subspan(1));
    if (outer.kind == Container::Kind::Sequence) return Sequence::of(items);
    return items.empty() ? Value() : items.back();
  }

 private:
  std::vector<Value> read_items(std::string_view bytes, Containers held) {
    std::vector<Value> items;
    for (const std::string_view item : find_all(bytes, field_for(held))) {
      items.push_back(read(item, held));
    }
    return items;
  }

  formats::Source& source_;
  ElementType type_;
};

}  // namespace

Value read_value(const std::filesystem::path& path, const ValueInfo& declared) {
  formats::Source source(path);
  return ValueReader(source, declared.type).read(source.main().bytes, declared.containers);
}

}  // namespace redshank::runner
