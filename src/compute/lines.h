// An array seen as lines, each of which is reduced, scanned or normalised by itself.
#pragma once

#include <algorithm>

#include "base/crew.h"

namespace redshank::compute {

/// Element k of line (o, i) is at o * outer_stride + k * stride + i.
struct Lines {
  Index outer = 1;
  Index length = 1;
  Index inner = 1;
  Index outer_stride = 0;
  Index stride = 1;

  static Lines dense(Index outer, Index length, Index inner) {
    return {outer, length, inner, length * inner, inner};
  }

  [[nodiscard]] Index count() const { return outer * inner; }

  /// Whether each line is contiguous. If not, vectors run across neighbouring lines.
  [[nodiscard]] bool are_rows() const { return inner == 1 && stride == 1; }
};

/// How many items of `size` elements are worth handing to another thread, in work that is bound by
/// memory: some microseconds' worth.
inline Index grain_of(Index size) { return ceil_div(16384, std::max<Index>(size, 1)); }

/// Calls body(o, i, width) on all threads, for bundles of at most `widest` neighbouring lines that
/// start at line (o, i).
template <typename Body>
void for_each_bundle(const Lines& lines, Index widest, Crew& crew, const Body& body) {
  const Index bundles = ceil_div(lines.inner, widest);
  const Index grain = grain_of(lines.length * std::min(widest, lines.inner));
  crew.for_ranges(lines.outer * bundles, grain, [&](Index first, Index last, int) {
    for (Index task = first; task < last; ++task) {
      const Index i = task % bundles * widest;
      body(task / bundles, i, std::min(widest, lines.inner - i));
    }
  });
}

}  // namespace redshank::compute
