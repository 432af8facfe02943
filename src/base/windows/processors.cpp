// A mask has a word for each group of processors. A thread belongs to one group, which is the last
// word of its mask.

#include "base/processors.h"

#include <algorithm>

#include "base/windows/topology.h"

namespace redshank::system {

Affinity Affinity::current() {
  Affinity affinity;
  if (GROUP_AFFINITY group{}; GetThreadGroupAffinity(GetCurrentThread(), &group)) {
    affinity.mask_.resize(group.Group);
    affinity.mask_.push_back(group.Mask);
  }
  return affinity;
}

void Affinity::adopt() const {
  if (mask_.empty() || mask_ == current().mask_) return;
  const GROUP_AFFINITY group{mask_.back(), static_cast<WORD>(mask_.size() - 1), {}};
  SetThreadGroupAffinity(GetCurrentThread(), &group, nullptr);
}

int Affinity::cores() const {
  return static_cast<int>(std::ranges::count_if(list_cores(), [&](const GROUP_AFFINITY& core) {
    return core.Group < mask_.size() && (mask_[core.Group] & core.Mask) != 0;
  }));
}

}  // namespace redshank::system
