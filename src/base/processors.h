#pragma once

#include <cstdint>

#include "base/small_vector.h"

namespace redshank::system {

/// The processors that a thread may run on.
class Affinity {
 public:
  /// A bit for each processor, in the system's own words. Most machines need no more than these.
  using Mask = SmallVector<std::uintptr_t, 16>;

  /// The calling thread's. It is empty if the system will not say.
  static Affinity current();

  /// Makes this the calling thread's, as far as the system allows.
  void adopt() const;

  /// Hardware threads of one core count once.
  [[nodiscard]] int cores() const;

 private:
  Mask mask_;
};

}  // namespace redshank::system
