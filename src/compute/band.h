// The keys that each query of an attention may see, whatever a mask says.
#pragma once

#include <algorithm>
#include <limits>

#include "compute/span.h"

namespace redshank::compute {

/// Query i stands at key i + offset. It sees `before` keys before that and `after` keys after it,
/// but none from `end` on.
struct Band {
  /// Beyond any size, and small enough that sums of it cannot overflow.
  static constexpr Index kUnbounded = Index{1} << 60;

  Index before = kUnbounded;
  Index after = kUnbounded;
  Index offset = 0;
  Index end = kUnbounded;

  /// The band of queries that are the last of `length` keys.
  [[nodiscard]] Band ending_at(Index length, Index queries) const {
    return {before, after, length - queries, std::min(end, length)};
  }

  /// The part of `keys` that any of `queries` sees.
  [[nodiscard]] Span visible(Span queries, Span keys) const {
    const Index first =
        std::clamp(queries.first + offset - before, keys.first, keys.first + keys.count);
    const Index last =
        std::min({queries.first + queries.count + offset + after, end, keys.first + keys.count});
    return {first, std::max<Index>(last - first, 0)};
  }

  /// Makes minus infinity of the scores, one for each of `keys`, that a query does not see.
  template <typename T>
  void hide(Index query, Span keys, T* scores) const {
    const Span seen = visible({query, 1}, keys);
    const Index skipped = seen.first - keys.first;
    constexpr T kHidden = -std::numeric_limits<T>::infinity();
    std::fill_n(scores, skipped, kHidden);
    std::fill(scores + skipped + seen.count, scores + keys.count, kHidden);
  }
};

}  // namespace redshank::compute
