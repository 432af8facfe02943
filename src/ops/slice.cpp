// Operators that cut parts out of a tensor. The parts are views.

#include <algorithm>
#include <limits>

#include "ops/registry.h"
#include "ops/tracking.h"

namespace redshank::ops {
namespace {

/// What is kept of one axis: `count` elements, `step` apart, from `first`.
struct Cut {
  std::size_t axis;
  Dim first;
  Dim count;
  Index step;
};

using Cuts = SmallVector<Cut, 4>;

struct View {
  Layout layout;
  Index offset = 0;
};

/// The view that cuts, which must be numbers, make of `input`.
View view_through(const Layout& input, const Cuts& cuts) {
  View view{input};
  for (const Cut& cut : cuts) {
    const Index count = cut.count.number();
    view.layout.shape[cut.axis] = count;
    if (count > 0) view.offset += cut.first.number() * input.strides[cut.axis];
    if (count > 1) view.layout.strides[cut.axis] *= cut.step;
  }
  return view;
}

void bind_view(Binding& binding, std::size_t i, const Cuts& cuts) {
  View view = view_through(binding.input(0), cuts);
  binding.view(i, std::move(view.layout.strides), view.offset);
}

/// Sets the shape of output i, and its elements where they can be known.
void infer_view(Inference& in, std::size_t i, const Cuts& cuts) {
  Shape shape = in.shape(0);
  for (const Cut& cut : cuts) shape[cut.axis] = cut.count;
  in.output(i, shape);

  const auto known = [](const Cut& cut) { return cut.first.is_number() && cut.count.is_number(); };
  if (!in.tracks_elements() || !std::ranges::all_of(cuts, known)) return;
  const std::optional<Shape> elements = in.elements(0);
  const std::optional<Extents> extents = to_numbers(in.shape(0));
  if (!elements || !extents) return;
  const View view = view_through(Layout::dense(*extents), cuts);
  in.output_elements(i, view_elements(*elements, view.layout, view.offset));
}

class Slice final : public Operator {
 public:
  explicit Slice(Setup& setup) {
    for (std::size_t i = kStarts; i <= kSteps; ++i) setup.shape_input(i);
    setup.output(0, setup.type(0));
  }

  void infer(Inference& in) const override {
    in.require_rank(kStarts, 1);
    for (std::size_t i = kEnds; i <= kSteps; ++i) in.require_shape(i, in.shape(kStarts));

    const auto list = [&](std::size_t i) { return in.has_input(i) ? in.elements(i) : Shape{}; };
    const std::optional<Shape> starts = list(kStarts);
    const std::optional<Shape> ends = list(kEnds);
    const std::optional<Shape> steps = list(kSteps);
    const std::optional<Extents> axes = in.has_input(kAxes) ? in.integers(kAxes) : Extents{};
    if (starts && ends && steps && axes) {
      infer_view(in, 0, cuts(in.shape(0), *starts, *ends, *axes, *steps));
    } else {
      in.output(0, Shape(in.rank(0), Dim::unknown()));
    }
  }

  Step bind(Binding& binding) const override {
    const auto list = [&](std::size_t i) {
      return binding.has_input(i) ? binding.integers(i) : Extents{};
    };
    bind_view(binding, 0,
              cuts(to_shape(binding.input_shape(0)), to_shape(list(kStarts)), to_shape(list(kEnds)),
                   list(kAxes), to_shape(list(kSteps))));
    return {};
  }

 private:
  static constexpr std::size_t kStarts = 1;
  static constexpr std::size_t kEnds = 2;
  static constexpr std::size_t kAxes = 3;
  static constexpr std::size_t kSteps = 4;

  /// Beyond any size, but safe to add one to.
  static constexpr Index kEndless = Index{1} << 62;

  /// `axes` and `steps` are empty if they are left out.
  static Cuts cuts(const Shape& shape, const Shape& starts, const Shape& ends, Extents axes,
                   const Shape& steps) {
    while (axes.size() < starts.size()) axes.push_back(std::ssize(axes));

    Cuts cuts;
    for (const std::size_t axis : resolve_axes(axes, shape.size())) {
      const std::size_t i = cuts.size();
      cuts.push_back(cut(axis, shape[axis], starts[i], ends[i], steps.empty() ? 1 : steps[i]));
    }
    return cuts;
  }

  static Cut cut(std::size_t axis, Dim extent, Dim start, Dim end, Dim stride) {
    if (stride == 0) fail(ErrorCode::InvalidArgument, "has a step of zero on axis {}.", axis);
    if (!stride.is_number()) return {axis, Dim::unknown(), Dim::unknown(), 1};
    const Index step = std::clamp(stride.number(), -kEndless, kEndless);

    if (step > 0) {
      const Dim first = place(start, extent, 0, extent);
      return {axis, first, steps_in(place(end, extent, 0, extent) - first, step), step};
    }

    // ONNX Runtime takes the largest integer for "the end" in either direction, and models rely on
    // it.
    const bool endless =
        end == std::numeric_limits<Index>::max() || end == std::numeric_limits<std::int32_t>::max();
    const Dim first = place(start, extent, 0, extent - 1);
    const Dim stop = endless ? -1 : place(end, extent, -1, extent - 1);
    return {axis, first, steps_in(first - stop, -step), step};
  }

  /// An index, which may count from the end, as a position in [low, high].
  static Dim place(Dim index, Dim extent, Dim low, Dim high) {
    if (index.is_nonnegative()) return min(index, high);
    if (!index.is_number()) return Dim::unknown();
    return min(index.number() <= -kEndless ? low : max(index + extent, low), high);
  }

  static Dim steps_in(Dim distance, Index step) {
    return step == 1 ? max(distance, 0) : floor_div(max(distance, 0) + (step - 1), step);
  }
};

class Split final : public Operator {
 public:
  explicit Split(Setup& setup)
      : axis_(setup.attributes().get<Index>("axis", 0)),
        last_may_be_short_(setup.attributes().has("num_outputs")) {
    const auto count = static_cast<Index>(setup.output_count());
    if (const auto asked = setup.attributes().get<Index>("num_outputs", count); asked != count) {
      fail(ErrorCode::InvalidGraph, "has {} outputs, but 'num_outputs' is {}.", count, asked);
    }
    setup.shape_input(1);
    for (std::size_t i = 0; i < setup.output_count(); ++i) setup.output(i, setup.type(0));
  }

  void infer(Inference& in) const override {
    const std::size_t axis = resolve_axis(axis_, in.rank(0));
    const Shape sizes = sizes_of(in, in.shape(0)[axis]);

    Dim total = 0;
    for (const Dim size : sizes) total = total + size;
    if (differ(total, in.shape(0)[axis]) ||
        std::ranges::any_of(sizes, [](Dim size) { return below(size, 0); })) {
      fail(ErrorCode::InvalidArgument, "cannot split axis {} of {} into {}.", axis, in.describe(0),
           to_string(sizes));
    }

    // At compile the elements are read only once the sizes are known to add up.
    Dim first = total.is_number() ? 0 : Dim::unknown();
    for (std::size_t i = 0; i < sizes.size(); first = first + sizes[i++])
      infer_view(in, i, {{axis, first, sizes[i], 1}});
  }

  Step bind(Binding& binding) const override {
    const std::size_t axis = resolve_axis(axis_, binding.input(0).rank());
    Index first = 0;
    for (std::size_t i = 0; i < binding.outputs.size(); ++i) {
      const Index size = binding.output_shape(i)[axis];
      bind_view(binding, i, {{axis, first, size, 1}});
      first += size;
    }
    return {};
  }

 private:
  [[nodiscard]] Shape sizes_of(const Inference& in, Dim extent) const {
    const auto count = static_cast<Index>(in.output_count());
    if (in.has_input(1)) {
      in.require_shape(1, {count});
      return in.elements(1).value_or(Shape(count, Dim::unknown()));
    }

    if (!last_may_be_short_) return Shape(count, floor_div(extent, count));
    Shape sizes(count, floor_div(extent + (count - 1), count));
    sizes.back() = extent - sizes[0] * (count - 1);
    return sizes;
  }

  Index axis_;
  bool last_may_be_short_;
};

void move_bounds_to_inputs(Graph& graph, Node& node) {
  if (node.opset >= 10) return;
  move_attribute_to_input(graph, node, "starts", 1);
  move_attribute_to_input(graph, node, "ends", 2);
  move_attribute_to_input(graph, node, "axes", 3);
}

void move_sizes_to_input(Graph& graph, Node& node) {
  if (node.opset < 13) move_attribute_to_input(graph, node, "split", 1);
}

constexpr Definition kOperators[] = {
    {.name = "Slice",
     .make = make<Slice>,
     .inputs = {3, 5},
     .upgrade = move_bounds_to_inputs,
     .note =
         "A backward slice that ends at the largest 32- or 64-bit integer runs to the start, as "
         "in ONNX Runtime."},
    {.name = "Split",
     .make = make<Split>,
     .inputs = {1, 2},
     .outputs = {1, kAnyNumber},
     .since = 2,
     .upgrade = move_sizes_to_input},
};

}  // namespace

std::span<const Definition> slice_operators() { return kOperators; }

}  // namespace redshank::ops
