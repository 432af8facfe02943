// Folding a row into one value, which reductions and normalisations share.
#pragma once

#include "kernels/quad.h"

namespace redshank::kernels::REDSHANK_ISA {

struct Sum {
  static constexpr float kIdentity = 0;
  Vec operator()(Vec a, Vec b) const { return a + b; }
};

struct Max {
  static constexpr float kIdentity = -kInfinity;
  Vec operator()(Vec a, Vec b) const { return maximum(a, b); }
};

struct Min {
  static constexpr float kIdentity = kInfinity;
  Vec operator()(Vec a, Vec b) const { return minimum(a, b); }
};

/// Combines term(offset, lanes) over `count` elements, and gives the result in every lane. The
/// lanes are a count, or a QuadAt.
template <typename Combine, typename Term>
[[gnu::always_inline]] inline Vec fold(Index count, Combine combine, Term term) {
  const Vec identity = splat(Combine::kIdentity);

  Quad totals{{identity, identity, identity, identity}};
  Index done = 0;
  for (; done + kQuadLanes <= count; done += kQuadLanes)
    totals = each(combine, totals, term(done, QuadAt{}));

  const auto& parts = totals.parts;
  Vec total = combine(combine(parts[0], parts[1]), combine(parts[2], parts[3]));
  for_each_vector(count - done, [&](Index offset, Index lanes) {
    total = combine(total, first_lanes(lanes) ? term(done + offset, lanes) : identity);
  });
  return across(total, combine);
}

}  // namespace redshank::kernels::REDSHANK_ISA
