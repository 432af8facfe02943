#include "base/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/text.h"

namespace redshank {
namespace {

/// The fewest insertions, deletions and replacements of a character that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (from == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

const std::string* nearest(std::string_view name, std::span<const std::string> candidates) {
  constexpr std::size_t kLongestCompared = 256;
  const std::string* best = nullptr;
  std::size_t limit = (name.size() + 1) / 3 + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(
        name.substr(0, kLongestCompared), std::string_view(candidate).substr(0, kLongestCompared));
    if (distance < limit) {
      best = &candidate;
      limit = distance;
    }
  }
  return best;
}

std::string lower_case(std::string_view word) {
  std::string lower(word);
  std::ranges::transform(lower, lower.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
  return lower;
}

std::string quoted_list(std::span<const std::string> names) {
  constexpr std::size_t kMostShown = 8;
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), kMostShown))) {
    list += text("{}'{}'", list.empty() ? "" : ", ", name);
  }
  if (names.size() > kMostShown) list += text(" and {} more", names.size() - kMostShown);
  return list.empty() ? "none" : list;
}

}  // namespace redshank
