#include "compute/unique.h"

#include <algorithm>
#include <compare>
#include <string_view>

#include "base/element_types.h"
#include "base/require_memory.h"
#include "compute/convert.h"
#include "compute/order_key.h"

namespace redshank::compute {
namespace {

template <typename Wide>
std::vector<std::uint64_t> keys_through(ElementType type, const void* elements, Index count) {
  std::vector<Wide> wide(count);
  convert(type, elements, element_type_of<Wide>(), wide.data(), count);
  std::vector<std::uint64_t> keys(count);
  std::ranges::transform(wide, keys.begin(), [](Wide x) { return order_key(x); });
  return keys;
}

std::vector<std::uint64_t> keys_of(ElementType type, const void* elements, Index count) {
  if (type == ElementType::UInt64) return keys_through<std::uint64_t>(type, elements, count);
  if (type == ElementType::Int64) return keys_through<std::int64_t>(type, elements, count);
  return keys_through<double>(type, elements, count);
}

template <typename Key>
Groups group_by_keys(const Key* keys, Index count, Index width) {
  // An entry holds its item's first key, which settles most comparisons without a visit to `keys`.
  struct Entry {
    Key head;
    Index item;
  };
  const auto compare = [&](const Entry& a, const Entry& b) {
    std::strong_ordering order = a.head <=> b.head;
    for (Index i = 1; std::is_eq(order) && i < width; ++i)
      order = keys[a.item * width + i] <=> keys[b.item * width + i];
    return order;
  };

  require_memory(count, sizeof(Entry));
  std::vector<Entry> entries(count);
  for (Index item = 0; item < count; ++item)
    entries[item] = {width > 0 ? keys[item * width] : Key{}, item};
  std::sort(entries.begin(), entries.end(),
            [&](const Entry& a, const Entry& b) { return std::is_lt(compare(a, b)); });

  Groups groups{{}, {}, std::vector<Index>(count)};
  for (Index i = 0; i < count; ++i) {
    const Index item = entries[i].item;
    if (i == 0 || std::is_neq(compare(entries[i - 1], entries[i]))) {
      groups.firsts.push_back(item);
      groups.sizes.push_back(0);
    }
    groups.firsts.back() = std::min(groups.firsts.back(), item);
    ++groups.sizes.back();
    groups.of_item[item] = std::ssize(groups.firsts) - 1;
  }
  return groups;
}

Groups group_by_values(ElementType type, const void* items, Index count, Index width) {
  if (type == ElementType::String)
    return group_by_keys(static_cast<const std::string_view*>(items), count, width);
  if (kComplex.contains(type)) {
    type = type == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64;
    width *= 2;
  }
  return group_by_keys(keys_of(type, items, count * width).data(), count, width);
}

Groups in_order_of_appearance(const Groups& sorted) {
  Groups groups;
  for (const Index group : sorted.of_item) {
    const Index first = sorted.firsts[group];
    if (first < std::ssize(groups.of_item)) {
      groups.of_item.push_back(groups.of_item[first]);
      continue;
    }
    groups.of_item.push_back(std::ssize(groups.firsts));
    groups.firsts.push_back(first);
    groups.sizes.push_back(sorted.sizes[group]);
  }
  return groups;
}

}  // namespace

Groups group_equal_items(ElementType type, const void* items, Index count, Index width,
                         bool sorted) {
  Groups groups = group_by_values(type, items, count, width);
  if (sorted) return groups;
  return in_order_of_appearance(groups);
}

}  // namespace redshank::compute
