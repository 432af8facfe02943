// Operators that combine the elements along some axes, and Softmax.

#include "gpu/forms/form.h"
#include "gpu/lines.h"
#include "ops/lines.h"
#include "ops/pooling.h"
#include "ops/softmax.h"

namespace redshank::gpu {
namespace {

using compute::ReduceKind;
using ops::Binding;
using ops::Call;
using ops::Step;

std::optional<ReduceKind> kind_of(const Node& node) {
  using enum ReduceKind;
  constexpr std::pair<std::string_view, ReduceKind> kKinds[] = {{"GlobalAveragePool", Mean},
                                                                {"GlobalMaxPool", Max},
                                                                {"ReduceL1", L1},
                                                                {"ReduceL2", L2},
                                                                {"ReduceLogSum", LogSum},
                                                                {"ReduceLogSumExp", LogSumExp},
                                                                {"ReduceMax", Max},
                                                                {"ReduceMean", Mean},
                                                                {"ReduceMin", Min},
                                                                {"ReduceProd", Product},
                                                                {"ReduceSum", Sum},
                                                                {"ReduceSumSquare", SumSquare}};
  for (const auto& [name, kind] : kKinds) {
    if (node.is(name)) return kind;
  }
  if (!node.is("GlobalLpPool")) return std::nullopt;
  const double power = ops::read_power(node);
  if (power != 1 && power != 2) return std::nullopt;
  return power == 1 ? L1 : L2;
}

/// Sees the input as lines along `axes`, for an output that has an element for each.
compute::Lines bind_lines(Binding& binding, const AxisOrder& axes) {
  const ops::InputLines input = ops::input_lines(binding, axes);
  ops::output_per_line(binding, input.order, axes);
  binding.describe("reduce lines", static_cast<double>(binding.input(0).size()));
  return input.lines;
}

Form reduce_form(const Request& request, ReduceKind kind) {
  const bool is_pool = request.node.op_type.starts_with("Global");
  const bool none_by_default = request.node.attributes.flag("noop_with_empty_axes");
  return make_form([=, &context = request.context](Binding& binding) -> Step {
    const std::size_t rank = binding.input(0).rank();
    AxisOrder axes =
        ops::resolve_axes(binding.has_input(1) ? binding.integers(1) : Extents{}, rank);
    if (axes.empty() && !none_by_default) axes = ops::axes_from(is_pool ? 2 : 0, rank);
    return [&context, kind, lines = bind_lines(binding, axes)](const Call& call) {
      reduce(context, kind, lines, call.inputs[0], call.outputs[0]);
    };
  });
}

Form extreme_form(const Request& request) {
  const Attributes& attributes = request.node.attributes;
  const compute::Extreme extreme{request.node.is("ArgMax"), attributes.flag("select_last_index")};
  const auto axis = attributes.get<Index>("axis", 0);
  return make_form([=, &context = request.context](Binding& binding) -> Step {
    const AxisOrder axes{ops::resolve_axis(axis, binding.input(0).rank())};
    return [&context, extreme, lines = bind_lines(binding, axes)](const Call& call) {
      find_extremes(context, extreme, lines, call.inputs[0], call.outputs[0]);
    };
  });
}

Form softmax_form(const Request& request) {
  const SoftmaxKind kind{.logarithm = request.node.is("LogSoftmax")};
  const ops::SoftmaxAxes axes(request.node.attributes);
  return make_form([=, &context = request.context](Binding& binding) -> Step {
    const ops::InputLines input = ops::input_lines(binding, axes.resolve(binding.input(0).rank()));
    binding.dense_output(0, input.order);
    binding.describe("softmax");
    return [&context, kind, lines = input.lines](const Call& call) {
      softmax(context, kind, lines, call.inputs[0],
              compute::Lines::dense(lines.outer, lines.length, lines.inner), call.outputs[0]);
    };
  });
}

}  // namespace

Form reduction_form(const Request& request) {
  const Node& node = request.node;
  if (!request.has_floats(1)) return nullptr;
  if (node.is("Softmax") || node.is("LogSoftmax")) return softmax_form(request);
  if (node.is("ArgMax") || node.is("ArgMin")) return extreme_form(request);
  const std::optional<ReduceKind> kind = kind_of(node);
  return kind ? reduce_form(request, *kind) : nullptr;
}

}  // namespace redshank::gpu
