#include "ops/lines.h"

#include <algorithm>
#include <vector>

#include "base/buffer.h"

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

/// The lines that reduce a dense array over `axes`, a run of neighbouring axes at a time, innermost
/// first. Each entry describes what the one before it leaves.
SmallVector<compute::Lines, 2> lines_by_runs(const Layout& dense, const AxisOrder& axes) {
  SmallVector<compute::Lines, 2> runs;
  const AxisOrder order = dense.order();
  Index outer = dense.size();
  Index inner = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    const Index extent = dense.shape[order[i]];
    outer /= extent;
    if (extent == 1 || !axes.contains(order[i])) {
      inner *= extent;
    } else if (!runs.empty() && runs.back().inner == inner) {
      runs.back() = compute::Lines::dense(outer, runs.back().length * extent, inner);
    } else {
      runs.push_back(compute::Lines::dense(outer, extent, inner));
    }
  }
  return runs;
}

/// The step that reduces by each of `runs` in turn, keeping what lies between them in scratch.
Step bind_stages(Binding& binding, compute::ReduceKind kind, ElementType type,
                 std::span<const compute::Lines> runs) {
  struct Stage {
    compute::Reduce reduce;
    Index result;  // where in scratch, and followed by the stage's own scratch
    Index scratch;
  };

  std::vector<Stage> stages;
  Index bytes = 0;
  for (const compute::Lines& lines : runs) {
    const compute::ReduceStages kinds = compute::stages_of(kind);
    const compute::Reduce reduce(&lines == &runs.back() ? kind : kinds.parts, type, lines);
    const Index scratch = bytes + round_up(lines.count() * size_of(type), kCacheLine);
    stages.push_back({reduce, bytes, scratch});
    bytes = scratch + round_up(reduce.scratch_bytes(), kCacheLine);
    kind = kinds.whole;
  }
  binding.scratch(bytes);
  binding.describe("reduce in stages", binding.input(0).size());

  return [stages = std::move(stages)](const Call& call) {
    auto* const scratch = static_cast<std::byte*>(call.scratch);
    const void* from = call.inputs[0];
    for (const Stage& stage : stages) {
      void* const to = &stage == &stages.back() ? call.outputs[0] : scratch + stage.result;
      stage.reduce(from, to, scratch + stage.scratch, call.crew);
      from = to;
    }
  };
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

void output_per_line(Binding& binding, const AxisOrder& input_order, const AxisOrder& axes) {
  if (binding.output_shape(0).size() == input_order.size()) {
    binding.dense_output(0, input_order);
    return;
  }

  AxisOrder order;
  for (const std::size_t axis : input_order) {
    if (axes.contains(axis)) continue;
    order.push_back(axis -
                    std::ranges::count_if(axes, [&](std::size_t gone) { return gone < axis; }));
  }
  binding.dense_output(0, order);
}

Step bind_reduce(Binding& binding, compute::ReduceKind kind, ElementType type,
                 const AxisOrder& axes) {
  // Axes that lie apart would need a copy to bring them together. Stages avoid it, but would round
  // integers more than once.
  if (const Layout& layout = binding.input(0); axes.size() > 1 && kFloats.contains(type) &&
                                               layout.size() > 0 &&
                                               layout.is_dense(layout.order())) {
    if (const auto runs = lines_by_runs(layout, axes); runs.size() > 1) {
      output_per_line(binding, layout.order(), axes);
      return bind_stages(binding, kind, type, runs);
    }
  }

  const InputLines input = input_lines(binding, axes);
  output_per_line(binding, input.order, axes);

  const compute::Reduce reduce(kind, type, input.lines);
  binding.scratch(reduce.scratch_bytes());
  binding.describe(input.lines.are_rows() ? "reduce rows" : "reduce columns",
                   binding.input(0).size());
  return [reduce](const Call& call) {
    reduce(call.inputs[0], call.outputs[0], call.scratch, call.crew);
  };
}

}  // namespace redshank::ops
