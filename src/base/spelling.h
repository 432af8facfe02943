// Comparing names as people do, and what a message offers in place of one that is not known.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace redshank {

/// The candidate that `name` is most likely a misspelling of, or null.
const std::string* nearest(std::string_view name, std::span<const std::string> candidates);

/// Only ASCII's letters change.
std::string lower_case(std::string_view word);

/// The first few: "'a', 'b' and 3 more".
std::string quoted_list(std::span<const std::string> names);

}  // namespace redshank
