#include "kernels/vec.h"

namespace redshank::kernels::REDSHANK_ISA {

void overlap(const Overlap& args) {
  const float* const box = args.box;

  // Lanes past the end hold an empty box, which overlaps nothing.
  const auto overlaps = [&](Index i, Index lanes) {
    const auto other = [&](Index row) {
      return load(args.others.data + row * args.others.stride + i, lanes);
    };
    const auto shared = [&](Index axis) {
      const Vec low = at_least(other(axis), splat(box[axis]));
      return at_least(at_most(other(axis + 2), splat(box[axis + 2])) - low, Vec{});
    };
    const Vec intersection = shared(0) * shared(1);
    return any(intersection / (other(4) + box[4] - intersection) > args.threshold);
  };

  *args.found = true;
  Index i = 0;
  for (; i + kLanes <= args.count; i += kLanes) {
    if (overlaps(i, kLanes)) return;
  }
  *args.found = i < args.count && overlaps(i, args.count - i);
}

}  // namespace redshank::kernels::REDSHANK_ISA
