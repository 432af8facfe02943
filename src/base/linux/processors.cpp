#include "base/processors.h"

#include <sched.h>

#include "base/linux/topology.h"

namespace redshank::system {

Affinity Affinity::current() {
  Affinity affinity;
  affinity.mask_ = read_mask();
  return affinity;
}

void Affinity::adopt() const {
  if (mask_.empty() || mask_ == read_mask()) return;
  sched_setaffinity(0, mask_.size() * sizeof mask_[0],
                    reinterpret_cast<const cpu_set_t*>(mask_.data()));
}

int Affinity::cores() const { return count_cores(mask_); }

}  // namespace redshank::system
