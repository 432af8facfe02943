// Operators that combine the elements along some axes.

#include "compute/extremes.h"
#include "compute/scan.h"
#include "ops/lines.h"
#include "ops/registry.h"

namespace redshank::ops {
namespace {

using compute::ReduceKind;
using compute::ScanKind;

Shape reduced_shape(const Shape& input, const AxisOrder& axes, bool keep_axes) {
  Shape shape;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    if (!axes.contains(axis)) {
      shape.push_back(input[axis]);
    } else if (keep_axes) {
      shape.push_back(1);
    }
  }
  return shape;
}

/// Whether the reduction of a single element is that element.
bool keeps_lone_elements(ReduceKind kind) {
  using enum ReduceKind;
  return kind != L1 && kind != L2 && kind != SumSquare && kind != LogSum;
}

class Reduce final : public Operator {
 public:
  Reduce(Setup& setup, ReduceKind kind)
      : kind_(kind),
        type_(setup.type(0, kind == ReduceKind::Max || kind == ReduceKind::Min
                                ? TypeSet{kNumbers, ElementType::Bool}
                                : kNumbers)),
        keep_axes_(setup.attributes().flag("keepdims", true)),
        none_by_default_(setup.attributes().flag("noop_with_empty_axes")) {
    setup.shape_input(1);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    if (in.has_input(1)) in.require_rank(1, 0, 1);
    if (const std::optional<Extents> listed = in.has_input(1) ? in.integers(1) : Extents{}) {
      in.output(0, reduced_shape(in.shape(0), axes(*listed, in.rank(0)), keep_axes_));
    } else if (keep_axes_) {
      in.output(0, Shape(in.rank(0), Dim::unknown()));
    }
  }

  Step bind(Binding& binding) const override {
    const Extents listed = binding.has_input(1) ? binding.integers(1) : Extents{};
    const AxisOrder reduced = axes(listed, binding.input(0).rank());

    if (reduced.empty() && keeps_lone_elements(kind_)) {
      binding.view(0, binding.input(0).strides);
      return {};
    }
    return bind_reduce(binding, kind_, type_, reduced);
  }

 private:
  [[nodiscard]] AxisOrder axes(const Extents& listed, std::size_t rank) const {
    return listed.empty() && !none_by_default_ ? row_major(rank) : resolve_axes(listed, rank);
  }

  ReduceKind kind_;
  ElementType type_;
  bool keep_axes_;
  bool none_by_default_;
};

class ArgExtreme final : public Operator {
 public:
  ArgExtreme(Setup& setup, bool largest)
      : extreme_{.largest = largest, .last = setup.attributes().flag("select_last_index")},
        type_(setup.type(0, kNumbers)),
        axis_(setup.attributes().get<Index>("axis", 0)),
        keep_axis_(setup.attributes().flag("keepdims", true)) {
    setup.output(0, ElementType::Int64);
  }

  void infer(Inference& in) const override {
    const std::size_t axis = resolve_axis(axis_, in.rank(0));
    const Shape shape = reduced_shape(in.shape(0), {axis}, keep_axis_);
    if (in.shape(0)[axis] == 0 && differ(product(shape), 0)) {
      fail(ErrorCode::InvalidArgument, "has nothing to choose from on axis {} of {}.", axis,
           in.describe(0));
    }
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    const AxisOrder axes{resolve_axis(axis_, binding.input(0).rank())};
    const InputLines input = input_lines(binding, axes);
    output_per_line(binding, input.order, axes);

    binding.describe("find extremes", binding.input(0).size());
    return [this, lines = input.lines](const Call& call) {
      compute::find_extremes(extreme_, type_, lines, call.inputs[0], call.output<Index>(0),
                             call.crew);
    };
  }

 private:
  compute::Extreme extreme_;
  ElementType type_;
  Index axis_;
  bool keep_axis_;
};

class Cumulative final : public Operator {
 public:
  Cumulative(Setup& setup, ScanKind kind)
      : form_{.kind = kind},
        type_(setup.type(0, kind == ScanKind::LogSumExp ? kFloats : kNumbers)) {
    if (kind != ScanKind::LogSumExp) {
      form_.exclusive = setup.attributes().flag("exclusive");
      form_.reverse = setup.attributes().flag("reverse");
    }
    setup.shape_input(1);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    if (differ(product(in.shape(1)), 1)) {
      fail(ErrorCode::InvalidArgument, "needs one axis, but has {}.", in.describe(1));
    }
    if (const std::optional<Extents> axis = in.integers(1)) resolve_axes(*axis, in.rank(0));
    in.output(0, in.shape(0));
  }

  Step bind(Binding& binding) const override {
    const InputLines input =
        input_lines(binding, resolve_axes(binding.integers(1), binding.input(0).rank()));
    binding.dense_output(0, input.order);
    binding.allow_in_place(0);

    binding.describe("running totals", binding.input(0).size());
    return [this, lines = input.lines](const Call& call) {
      compute::scan(form_, type_, lines, call.inputs[0], call.outputs[0], call.crew);
    };
  }

 private:
  compute::ScanForm form_;
  ElementType type_;
};

/// The axes became an input in opset 13 for ReduceSum, and in 18 for the others.
void move_axes_to_input(Graph& graph, Node& node) {
  if (node.input(1) == nullptr) move_attribute_to_input(graph, node, "axes", 1);
}

/// LogCumSumExp has as an attribute what its fellows have as an input.
void move_axis_to_input(Graph& graph, Node& node) {
  if (node.input(1) != nullptr) return;
  node.attributes.set("axis", node.attributes.get<Index>("axis", 0));
  move_attribute_to_input(graph, node, "axis", 1);
}

template <ReduceKind Kind>
constexpr Definition reduction(std::string_view name, std::string_view note = {}) {
  return {.name = name,
          .make = make<Reduce, Kind>,
          .inputs = {1, 2},
          .upgrade = move_axes_to_input,
          .note = note};
}

constexpr std::string_view kFindsNan = "NaN is more extreme than any number, as in NumPy.";
constexpr std::string_view kPassesNan = "A NaN among the elements makes the result NaN.";

constexpr Definition kOperators[] = {
    {.name = "ArgMax", .make = make<ArgExtreme, true>, .note = kFindsNan},
    {.name = "ArgMin", .make = make<ArgExtreme, false>, .note = kFindsNan},
    {.name = "CumProd", .make = make<Cumulative, ScanKind::Product>, .inputs = 2},
    {.name = "CumSum", .make = make<Cumulative, ScanKind::Sum>, .inputs = 2},
    {.name = "LogCumSumExp",
     .make = make<Cumulative, ScanKind::LogSumExp>,
     .inputs = 2,
     .upgrade = move_axis_to_input},
    reduction<ReduceKind::L1>("ReduceL1"),
    reduction<ReduceKind::L2>("ReduceL2"),
    reduction<ReduceKind::LogSum>("ReduceLogSum"),
    reduction<ReduceKind::LogSumExp>("ReduceLogSumExp"),
    reduction<ReduceKind::Max>("ReduceMax", kPassesNan),
    reduction<ReduceKind::Mean>("ReduceMean",
                                "A mean of integers cannot overflow, and is rounded towards zero. "
                                "The mean of no elements is NaN, or 0 for integers."),
    reduction<ReduceKind::Min>("ReduceMin", kPassesNan),
    reduction<ReduceKind::Product>("ReduceProd"),
    reduction<ReduceKind::Sum>("ReduceSum"),
    reduction<ReduceKind::SumSquare>("ReduceSumSquare"),
};

}  // namespace

std::span<const Definition> reduction_operators() { return kOperators; }

}  // namespace redshank::ops
