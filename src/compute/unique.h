#pragma once

#include <vector>

#include "base/index.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// The groups of equal items in a list.
struct Groups {
  std::vector<Index> firsts;   // the first item of each group
  std::vector<Index> sizes;    // how many each has
  std::vector<Index> of_item;  // the group of each item
};

/// Groups `count` dense items of `width` elements each, of any type. The groups come in order of
/// their values if `sorted`, and otherwise of their first items. All NaNs are equal, and larger
/// than any number. Complex numbers are ordered by their real parts first, and strings by their
/// bytes.
Groups group_equal_items(ElementType type, const void* items, Index count, Index width,
                         bool sorted);

}  // namespace redshank::compute
