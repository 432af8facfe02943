#include "ops/lines.h"

#include <algorithm>

namespace redshank::ops {
namespace {

/// Several axes, taken as one.
struct Run {
  Index extent = 1;
  Index stride = 1;
  bool even = true;  // whether the one stride serves them all
};

Run merge(const Layout& layout, std::span<const std::size_t> axes) {
  Run run;
  for (std::size_t i = axes.size(); i-- > 0;) {
    const std::size_t axis = axes[i];
    if (layout.shape[axis] == 1) continue;
    if (run.extent == 1) run.stride = layout.strides[axis];
    run.even &= layout.strides[axis] == run.stride * run.extent;
    run.extent = checked_multiply(run.extent, layout.shape[axis]);
  }
  return run;
}

}  // namespace

InputLines input_lines(Binding& binding, const AxisOrder& axes) {
  const Layout& input = binding.input(0);

  // The line's axes gather at the innermost of them that is longer than 1.
  AxisOrder outer;
  AxisOrder along;
  AxisOrder inner;
  for (const std::size_t axis : input.order()) {
    (axes.contains(axis) ? along : inner).push_back(axis);
    if (!axes.contains(axis) || input.shape[axis] == 1) continue;
    outer.append(inner);
    inner.clear();
  }

  const Run lines = merge(input, outer);
  const Run line = merge(input, along);
  const Run neighbours = merge(input, inner);
  InputLines result{{lines.extent, line.extent, neighbours.extent, lines.stride, line.stride},
                    std::move(outer)};
  result.order.append(along);
  result.order.append(inner);

  if (!lines.even || !line.even || !neighbours.even || neighbours.stride != 1) {
    binding.dense_input(0, result.order);
    result.lines = compute::Lines::dense(lines.extent, line.extent, neighbours.extent);
  }
  return result;
}

void output_per_line(Binding& binding, const InputLines& input, const AxisOrder& axes) {
  if (binding.output_shape(0).size() == input.order.size()) {
    binding.dense_output(0, input.order);
    return;
  }

  AxisOrder order;
  for (const std::size_t axis : input.order) {
    if (axes.contains(axis)) continue;
    order.push_back(axis -
                    std::ranges::count_if(axes, [&](std::size_t gone) { return gone < axis; }));
  }
  binding.dense_output(0, order);
}

Step bind_reduce(Binding& binding, compute::ReduceKind kind, ElementType type,
                 const AxisOrder& axes) {
  const InputLines input = input_lines(binding, axes);
  output_per_line(binding, input, axes);

  const compute::Reduce reduce(kind, type, input.lines);
  binding.scratch(reduce.scratch_bytes());
  binding.describe(input.lines.are_rows() ? "reduce rows" : "reduce columns",
                   binding.input(0).size());
  return [reduce](const Call& call) {
    reduce(call.inputs[0], call.outputs[0], call.scratch, call.crew);
  };
}

}  // namespace redshank::ops
