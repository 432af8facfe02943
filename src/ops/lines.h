// Binding an operator that works along some of its input's axes.
#pragma once

#include "compute/lines.h"
#include "compute/reduce.h"
#include "ops/operator.h"

namespace redshank::ops {

struct InputLines {
  compute::Lines lines;
  AxisOrder order;  // the outer axes, those along a line, then the inner ones
};

/// Sees input 0 as lines along `axes`. That follows the input's own memory order, and asks for a
/// copy only if the axes lie apart or the strides are uneven.
InputLines input_lines(Binding& binding, const AxisOrder& axes);

/// Makes output 0 hold one element for each line, whether it keeps `axes` or drops them.
void output_per_line(Binding& binding, const AxisOrder& input_order, const AxisOrder& axes);

/// The step that reduces input 0 over `axes`.
Step bind_reduce(Binding& binding, compute::ReduceKind kind, ElementType type,
                 const AxisOrder& axes);

/// Axes [first, rank).
inline AxisOrder axes_from(std::size_t first, std::size_t rank) {
  return AxisOrder(row_major(rank).slice(first));
}

}  // namespace redshank::ops
