#include "formats/plain_tensor.h"

#include <algorithm>
#include <bit>

#include "base/element_count.h"
#include "base/rank.h"
#include "value/tensor.h"

namespace redshank::formats {

static_assert(std::endian::native == std::endian::little, "Every format is little-endian");

std::string label_of(std::string_view name, ElementType type, std::span<const Index> shape) {
  return text("The {} tensor {}of shape {}", to_string(type),
              name.empty() ? "" : text("'{}' ", name), to_string(shape));
}

void check_rank(std::string_view name, std::size_t rank) {
  if (rank <= kHighestRank) return;
  fail(ErrorCode::InvalidGraph, "The tensor '{}' has {} axes, but the limit is {}.", name, rank,
       kHighestRank);
}

Index count_elements(std::string_view name, ElementType type, std::span<const Index> shape) {
  check_rank(name, shape.size());
  if (const std::optional<Index> count = element_count(shape)) return *count;
  fail(ErrorCode::InvalidGraph, "{} has an impossible size.", label_of(name, type, shape));
}

Tensor plain_tensor(std::string_view name, ElementType type, std::span<const Index> shape,
                    const Source::Region& region, Ownership ownership) {
  const std::size_t size = count_elements(name, type, shape) * size_of(type);
  if (region.bytes.size() != size) {
    fail(ErrorCode::InvalidGraph, "{} needs {} bytes, but has {}.", label_of(name, type, shape),
         size, region.bytes.size());
  }

  const bool is_bool = type == ElementType::Bool;
  if (ownership == Ownership::ViewIfLarge && size >= kSmallestView && !is_bool)
    return make_tensor(type, Layout::dense(shape), region.storage, region.bytes.data());

  Tensor tensor = Tensor::allocate(type, shape);
  if (is_bool) {
    std::ranges::transform(region.bytes, static_cast<bool*>(tensor.data()),
                           [](char byte) { return byte != 0; });
  } else {
    std::ranges::copy(region.bytes, static_cast<char*>(tensor.data()));
  }
  return tensor;
}

}  // namespace redshank::formats
