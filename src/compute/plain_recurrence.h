// One direction of a recurrent layer in float64, computed as its equations are written. Threads
// divide the batch.
#pragma once

#include "compute/recurrent.h"

namespace redshank::compute {

struct PlainRecurrence {
  RecurrentShape shape;
  Index steps;
  Index batch;

  /// The scratch that each thread needs.
  [[nodiscard]] Index seat_bytes() const;

  /// `w` and `r` are dense: (gates x hidden) by input, and (gates x hidden) by hidden.
  void operator()(const RecurrentOptions& options, const RecurrentOperands<double>& operands,
                  const double* w, const double* r, void* scratch, Crew& crew) const;
};

}  // namespace redshank::compute
