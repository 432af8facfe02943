// Resize, and Upsample, which is its older name.

#include "ops/resize.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/require_memory.h"
#include "compute/convert.h"
#include "compute/resize.h"
#include "ops/registry.h"
#include "value/tensor.h"

namespace redshank::ops {
namespace {

using compute::Coordinates;
using Filter = compute::SamplingFilter;
using compute::ResizeAxis;
using compute::Rounding;

constexpr std::size_t kRoi = 1;
constexpr std::size_t kScales = 2;
constexpr std::size_t kSizes = 3;

enum class Aspect { Stretch, NotLarger, NotSmaller };

compute::Sampling read_sampling(const Setup& setup) {
  const Attributes& attributes = setup.attributes();
  return {.filter = static_cast<Filter>(setup.choice("mode", {"nearest", "linear", "cubic"})),
          .coordinates = static_cast<Coordinates>(setup.choice(
              "coordinate_transformation_mode",
              {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn",
               "align_corners", "asymmetric", "tf_crop_and_resize"})),
          .rounding = static_cast<Rounding>(setup.choice(
              "nearest_mode",
              {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "ceil_if_shrinking"})),
          .cubic_coefficient = attributes.get<float>("cubic_coeff_a", -0.75F),
          .exclude_outside = attributes.flag("exclude_outside"),
          .antialias = attributes.flag("antialias")};
}

/// The element that stands for what lies outside the input. For strings it is the empty one.
WidestElement read_extrapolation(const Attributes& attributes, ElementType type) {
  const auto value = attributes.get<float>("extrapolation_value", 0);
  WidestElement element{};
  if (type != ElementType::String)
    compute::convert(ElementType::Float32, &value, compute::part_of(type), &element, 1);
  return element;
}

/// A size, rounded down.
Index to_size(double size) {
  if (size >= 0x1p62) fail(ErrorCode::InvalidArgument, "would make an axis of {} elements.", size);
  return static_cast<Index>(size);
}

Dim scaled_size(Dim size, double scale) {
  if (scale == std::floor(scale)) return size * to_size(scale);
  if (!size.is_number()) return Dim::unknown();
  return to_size(compute::as_float32(static_cast<double>(size.number()) * scale));
}

class Resize final : public Operator {
 public:
  explicit Resize(Setup& setup)
      : sampling_(read_sampling(setup)),
        type_(setup.type(0, sampling_.filter == Filter::Nearest
                                ? kAllTypes
                                : TypeSet{kNumbers, kComplex, ElementType::Bool})),
        axes_(setup.attributes().get<Integers>("axes", {})),
        aspect_(static_cast<Aspect>(
            setup.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}))),
        extrapolation_(read_extrapolation(setup.attributes(), type_)),
        ends_graph_(setup.node().output()->output_uses > 0) {
    if (crops()) {
      setup.shape_input(kRoi, kFloats);
    } else if (setup.has_input(kRoi)) {
      setup.ignore_elements(kRoi);
    }
    setup.shape_input(kScales, kFloats);
    setup.shape_input(kSizes);
    setup.output(0, type_);
  }

  void infer(Inference& in) const override {
    const AxisOrder axes = listed_axes(in.rank(0));
    const auto length = [&](std::size_t i) { return in.has_input(i) ? product(in.shape(i)) : 0; };
    if ((length(kScales) == 0 && length(kSizes) == 0) ||
        (differ(length(kScales), 0) && differ(length(kSizes), 0))) {
      fail(ErrorCode::InvalidArgument, "needs either scales or sizes, and not both.");
    }

    if (crops() && differ(length(kRoi), 0)) in.require_shape(kRoi, {2 * std::ssize(axes)});

    Shape shape = in.shape(0);
    for (const std::size_t axis : axes) shape[axis] = Dim::unknown();
    if (differ(length(kScales), 0)) {
      apply_scales(in, axes, shape);
    } else if (differ(length(kSizes), 0)) {
      apply_sizes(in, axes, shape);
    }

    if (product(in.shape(0)) == 0 && differ(product(shape), 0)) {
      fail(ErrorCode::InvalidArgument, "cannot resize the empty {} to {}.", in.describe(0),
           to_string(shape));
    }
    in.output(0, shape);
  }

  Step bind(Binding& binding) const override {
    const SmallVector<ResizeAxis> geometry = geometry_of(binding);
    if (std::ranges::all_of(geometry, &ResizeAxis::is_identity)) {
      binding.view(0, binding.input(0).strides);
      return {};
    }

    // The plan has an entry for each row and column, and is made before the output is.
    require_memory(checked_product(binding.output_shape(0)), size_of(type_));
    SmallVector<compute::Resize::Axis> axes;
    for (const std::size_t axis : bind_layouts(binding, geometry)) {
      axes.push_back({geometry[axis], binding.input(0).strides[axis],
                      binding.outputs[0].layout.strides[axis]});
    }
    compute::Resize resize(sampling_, type_, axes, extrapolation_, binding.threads());
    binding.scratch(resize.scratch_bytes());

    constexpr std::string_view kNames[] = {"resize nearest", "resize linear", "resize cubic"};
    binding.describe(kNames[static_cast<int>(sampling_.filter)]);
    return [resize = std::move(resize)](const Call& call) {
      resize(call.inputs[0], call.outputs[0], call.scratch, call.crew);
    };
  }

  [[nodiscard]] ResizeGeometry whole_geometry(const Binding& binding) const {
    return {sampling_, geometry_of(binding), extrapolation_};
  }

 private:
  [[nodiscard]] bool crops() const { return sampling_.coordinates == Coordinates::CropAndResize; }

  [[nodiscard]] AxisOrder listed_axes(std::size_t rank) const {
    return axes_.empty() ? row_major(rank) : resolve_axes(axes_, rank);
  }

  static void apply_scales(const Inference& in, const AxisOrder& axes, Shape& shape) {
    in.require_shape(kScales, {std::ssize(axes)});
    if (!in.constant(kScales)) return;

    const SmallVector<double> scales = read_numbers(in.constant(kScales));
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if (!(scales[i] > 0))
        fail(ErrorCode::InvalidArgument, "has the scale {}, but each must be positive.", scales[i]);
      shape[axes[i]] = scaled_size(in.shape(0)[axes[i]], scales[i]);
    }
  }

  void apply_sizes(const Inference& in, const AxisOrder& axes, Shape& shape) const {
    in.require_shape(kSizes, {std::ssize(axes)});
    const std::optional<Shape> sizes = in.elements(kSizes);
    if (!sizes) return;
    if (std::ranges::any_of(*sizes, [](Dim size) { return below(size, 0); })) {
      fail(ErrorCode::InvalidArgument, "has the sizes {}, but none may be negative.",
           to_string(*sizes));
    }
    if (aspect_ == Aspect::Stretch) {
      for (std::size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = (*sizes)[i];
      return;
    }

    const std::optional<Extents> input = to_numbers(in.shape(0));
    const std::optional<Extents> bounds = to_numbers(*sizes);
    if (!input || !bounds) return;
    const ResizeAxis limit = limiting_axis(*input, axes, *bounds);
    for (const std::size_t axis : axes) {
      shape[axis] =
          to_size(static_cast<double>((*input)[axis]) * limit.numerator / limit.denominator + 0.5);
    }
  }

  /// The axis whose scale the others must share, to keep the aspect ratio.
  [[nodiscard]] ResizeAxis limiting_axis(const Extents& input, const AxisOrder& axes,
                                         const Extents& sizes) const {
    std::optional<ResizeAxis> limit;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if (input[axes[i]] == 0) continue;
      const ResizeAxis axis = stretched(input[axes[i]], sizes[i]);
      const bool smaller =
          limit && axis.numerator * limit->denominator < limit->numerator * axis.denominator;
      if (!limit || smaller == (aspect_ == Aspect::NotLarger)) limit = axis;
    }
    return limit.value_or(ResizeAxis{});
  }

  static ResizeAxis stretched(Index input, Index output) {
    return {input, output, static_cast<double>(output), static_cast<double>(input)};
  }

  [[nodiscard]] SmallVector<ResizeAxis> geometry_of(const Binding& binding) const {
    const Extents& input = binding.input_shape(0);
    SmallVector<ResizeAxis> geometry;
    for (std::size_t axis = 0; axis < input.size(); ++axis) {
      geometry.push_back(stretched(input[axis], binding.output_shape(0)[axis]));
    }

    const AxisOrder axes = listed_axes(input.size());
    const auto set_scale = [&](std::size_t axis, double numerator, double denominator) {
      geometry[axis].numerator = numerator;
      geometry[axis].denominator = denominator;
    };
    if (binding.has_input(kScales) && binding.input(kScales).size() > 0) {
      const SmallVector<double> scales = read_numbers(binding.constant(kScales));
      for (std::size_t i = 0; i < axes.size(); ++i) set_scale(axes[i], scales[i], 1);
    } else if (aspect_ != Aspect::Stretch) {
      const ResizeAxis limit = limiting_axis(input, axes, binding.integers(kSizes));
      for (const std::size_t axis : axes) set_scale(axis, limit.numerator, limit.denominator);
    }
    if (crops() && binding.has_input(kRoi) && binding.input(kRoi).size() > 0) {
      const SmallVector<double> roi = read_numbers(binding.constant(kRoi));
      for (const double corner : roi) {
        if (!(std::abs(corner) <= std::numeric_limits<float>::max()))
          fail(ErrorCode::InvalidArgument, "has {} in its roi, which must be a finite float32.",
               corner);
      }
      for (std::size_t i = 0; i < axes.size(); ++i) {
        geometry[axes[i]].start = roi[i];
        geometry[axes[i]].end = roi[axes.size() + i];
      }
    }
    return geometry;
  }

  /// Keeps a channels-last image so, and otherwise works row-major. Returns the order.
  AxisOrder bind_layouts(Binding& binding, const SmallVector<ResizeAxis>& geometry) const {
    const Layout& input = binding.input(0);
    AxisOrder order = channels_last(input.rank());

    // A graph's output will be row-major, so it is best to transpose the smaller side.
    const bool transpose_first =
        ends_graph_ && input.size() < checked_product(binding.output_shape(0));
    if (input.rank() > 2 && input.shape[1] > 1 && geometry[1].is_identity() &&
        !geometry.back().is_identity() && !transpose_first && input.row_stride(order)) {
      binding.output_rows(0, order);
      return order;
    }
    binding.dense_input(0);
    binding.dense_output(0);
    return row_major(input.rank());
  }

  compute::Sampling sampling_;
  ElementType type_;
  Integers axes_;
  Aspect aspect_;
  WidestElement extrapolation_;
  bool ends_graph_;
};

/// Before opset 11 there were only scales, and one way to sample. The standard leaves its rounding
/// open; this is ONNX Runtime's.
void upgrade_resize(Graph& graph, Node& node) {
  if (node.opset >= 11 && node.op_type == "Resize") return;
  if (Edge* const scales = node.input(1)) {
    graph.set_input(node, kScales, scales);
    graph.set_input(node, kRoi, nullptr);
  }
  if (node.attributes.has("height_scale")) {
    node.attributes.set("scales", Floats{1, 1, node.attributes.get<float>("height_scale"),
                                         node.attributes.get<float>("width_scale")});
  }
  if (node.attributes.get<std::string>("mode", "") == "bilinear")
    node.attributes.set("mode", std::string("linear"));
  move_attribute_to_input(graph, node, "scales", kScales);
  node.attributes.set("coordinate_transformation_mode", std::string("asymmetric"));
  node.attributes.set("nearest_mode", std::string("ceil_if_shrinking"));
}

constexpr Definition kOperators[] = {
    {.name = "Resize",
     .make = make<Resize>,
     .inputs = {1, 4},
     .upgrade = upgrade_resize,
     .note = "Interpolated integers are rounded to nearest and saturated, and strings take only "
             "`nearest`. With `scales`, the `roi` does not change the output's size, as in ONNX's "
             "shape inference. An axis that changes may have up to 2³¹ - 1 inputs."},
    {.name = "Upsample", .make = make<Resize>, .inputs = {1, 3}, .upgrade = upgrade_resize},
};

}  // namespace

ResizeGeometry resize_geometry(const Operator& resize, const Binding& binding) {
  return dynamic_cast<const Resize&>(resize).whole_geometry(binding);
}

std::span<const Definition> resize_operators() { return kOperators; }

}  // namespace redshank::ops
