// Ranges of rows, columns or other items, and cutting a count of those into them.
#pragma once

#include <algorithm>

#include "base/index.h"

namespace redshank::compute {

struct Span {
  Index first;
  Index count;
};

/// Part `part` of `total` items, cut into `parts` nearly equal runs of whole units.
inline Span split(Index total, Index unit, Index parts, Index part) {
  const Index units = ceil_div(total, unit);
  const auto edge = [&](Index i) { return std::min(units * i / parts * unit, total); };
  return {edge(part), edge(part + 1) - edge(part)};
}

/// Room for any of those parts, in whole units. One may be longer than an equal share.
inline Index longest_part(Index total, Index unit, Index parts) {
  return round_up(ceil_div(total, parts), unit);
}

/// The same as split(), but the last part also takes the items that do not make a whole unit.
inline Span split_without_stub(Index total, Index unit, Index parts, Index part) {
  Span span = split(total / unit * unit, unit, parts, part);
  if (part + 1 == parts) span.count = total - span.first;
  return span;
}

}  // namespace redshank::compute
