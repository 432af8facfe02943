// Folding a row into one value, which reductions and normalisations share.
#pragma once

#include "kernels/vec.h"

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

/// Combines term(offset, lanes) over `count` elements, and gives the result in every lane.
template <typename Combine, typename Term>
[[gnu::always_inline]] inline Vec fold(Index count, Combine combine, Term term) {
  constexpr int kChains = 4;  // independent totals, to hide latency
  constexpr Index kWidth = Index{kChains} * kLanes;
  const Vec identity = splat(Combine::kIdentity);

  Vec totals[kChains] = {identity, identity, identity, identity};
  Index done = 0;
  for (; done + kWidth <= count; done += kWidth) {
    REDSHANK_UNROLL
    for (Index i = 0; i < kChains; ++i) {
      totals[i] = combine(totals[i], term(done + i * kLanes, Index{kLanes}));
    }
  }

  Vec total = combine(combine(totals[0], totals[1]), combine(totals[2], totals[3]));
  for_each_vector(count - done, [&](Index offset, Index lanes) {
    total = combine(total, first_lanes(lanes) ? term(done + offset, lanes) : identity);
  });
  return across(total, combine);
}

}  // namespace redshank::kernels::REDSHANK_ISA
