// Sequences and maps. Tensors are copied into them and out of them.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "ort/elements.h"
#include "ort/served.h"
#include "ort/value.h"

namespace redshank::ort {
namespace {

/// The positions of the keys in ascending order, with only the first of any that are equal.
template <typename Key>
std::vector<std::size_t> order_of(std::span<const Key> keys) {
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  const auto key_at = [&](std::size_t position) { return keys[position]; };
  std::ranges::sort(order, {},
                    [&](std::size_t position) { return std::pair(keys[position], position); });
  order.erase(std::ranges::unique(order, {}, key_at).begin(), order.end());
  return order;
}

/// The order in which ONNX Runtime keeps a map's entries.
std::vector<std::size_t> order_of(const Tensor& keys) {
  return keys.type() == ElementType::String
             ? order_of(std::span<const std::string_view>(keys.elements<std::string_view>()))
             : order_of(std::span<const std::int64_t>(keys.elements<std::int64_t>()));
}

/// A vector of the engine's, which shares the characters of any strings with `source`.
Tensor gather(const Tensor& source, std::span<const std::size_t> positions) {
  const std::int64_t shape[] = {std::ssize(positions)};
  Tensor result = Tensor::allocate(source.type(), shape);
  const std::size_t size = size_of(source.type());
  for (std::size_t i = 0; i < positions.size(); ++i) {
    std::memcpy(static_cast<std::byte*>(result.data()) + i * size,
                static_cast<const std::byte*>(source.data()) + positions[i] * size, size);
  }
  return result;
}

/// The same, with characters of its own.
Tensor gather_copy(const Tensor& source, std::span<const std::size_t> positions) {
  Tensor result = gather(source, positions);
  if (result.type() != ElementType::String) return result;
  return Tensor::of_strings(result.shape(), result.elements<std::string_view>());
}

Map make_map(std::span<const Value> parts) {
  if (parts.size() != 2 || !parts[0].is_tensor() || !parts[1].is_tensor() ||
      parts[0].tensor().size() != parts[1].tensor().size()) {
    fail(ErrorCode::Fail, "A map is made of two tensors of one size: its keys and its values.");
  }
  const std::vector<std::size_t> order = order_of(parts[0].tensor());
  return Map::of(gather_copy(parts[0].tensor(), order), gather_copy(parts[1].tensor(), order));
}

bool have_one_type(const Value& a, const Value& b) {
  if (a.is_tensor() && b.is_tensor()) return a.tensor().type() == b.tensor().type();
  return a.is_map() && b.is_map() && have_one_type(a.map().keys(), b.map().keys()) &&
         have_one_type(a.map().values(), b.map().values());
}

Sequence make_sequence(std::span<const Value> items) {
  if (items.empty() || !std::ranges::all_of(items, [&](const Value& item) {
        return have_one_type(items[0], item);
      })) {
    fail(ErrorCode::Fail, "A sequence is made of one or more tensors, or maps, of one type.");
  }
  return Sequence::of(items);
}

}  // namespace

void CreateValue(const OrtValue* const* values, std::size_t count, ONNXType kind, OrtValue*& out) {
  if (kind != ONNX_TYPE_SEQUENCE && kind != ONNX_TYPE_MAP) {
    fail(ErrorCode::Fail, "CreateValue makes only sequences and maps.");
  }
  std::vector<Value> parts;
  for (std::size_t i = 0; i < count; ++i) {
    const Value& part = entry_of("values", values, i)->held;
    parts.push_back(part.is_tensor() ? Value(copy_for_engine(part.tensor())) : part);
  }
  out = new OrtValue{kind == ONNX_TYPE_MAP ? Value(make_map(parts)) : Value(make_sequence(parts))};
}

/// A map counts as two values: its keys and its values.
void GetValueCount(const OrtValue& value, std::size_t& out) {
  if (!value.held.is_map() && !value.held.is_sequence()) {
    fail(ErrorCode::Fail, "The value is neither a sequence nor a map.");
  }
  out = value.held.is_map() ? 2 : value.held.sequence().items().size();
}

void GetValue(const OrtValue& value, int index, OrtAllocator* /*allocator*/, OrtValue*& out) {
  std::size_t count = 0;
  GetValueCount(value, count);
  if (index < 0 || std::cmp_greater_equal(index, count)) {
    fail(ErrorCode::InvalidArgument, "A container of {} values has none at {}.", count, index);
  }

  if (value.held.is_map()) {
    const Map map = value.held.map();
    out = new OrtValue{
        copy_for_client(gather(index == 0 ? map.keys() : map.values(), order_of(map.keys())))};
    return;
  }
  const Value item = value.held.sequence().items()[index];
  out = new OrtValue{item.is_tensor() ? Value(copy_for_client(item.tensor())) : item};
}

}  // namespace redshank::ort
