#include "formats/foreign/idioms.h"

#include "formats/foreign/translation.h"

namespace redshank::formats {

Attributes Window::attributes() const {
  Integers both = pads;
  both.insert(both.end(), pads.begin(), pads.end());
  Attributes result{{"kernel_shape", taps}, {"strides", strides}, {"pads", both}};
  if (!dilations.empty()) result.set("dilations", dilations);
  return result;
}

Term pool(Term x, std::string op_type, const Window& window, bool rounds_up, bool counts_padding) {
  Attributes attributes = window.attributes();
  if (op_type == "AveragePool" && counts_padding) attributes.set("count_include_pad", Index{1});
  const Term rounded_down = x.apply(op_type, {}, attributes);
  if (!rounds_up) return rounded_down;

  // Before opset 22, ONNX's own shape rule counts a window that starts in the padding.
  attributes.set("ceil_mode", Index{1});
  const Term rounded_up = x.apply(std::move(op_type), {}, std::move(attributes));
  return rounded_up.shape() == rounded_down.shape() ? rounded_down : rounded_up;
}

Term aligned(Term vector, Term x, Index axis) {
  if (vector.rank() == 0) return vector;
  vector.require_rank(1, x.rank() - x.axis(axis));
  return vector.unsqueeze(axes_between(vector.rank(), x.rank() - x.axis(axis)));
}

Term swap_axes(Term x, Index a, Index b) {
  Integers order = axes_between(0, x.rank());
  std::swap(order[x.axis(a)], order[x.axis(b)]);
  return x.transpose(order);
}

Term without_ones(Term x) {
  Integers ones = axes_between(0, x.rank());
  std::erase_if(ones, [&](Index axis) { return x.dim(axis) != 1; });
  return x.squeeze(ones);
}

Term flatten_from(Term x, Index axis) {
  const Index first = x.axis(axis);
  if (first == x.rank() - 1) return x;
  if (first == 1) return x.apply("Flatten");

  Integers target(first, 0);
  target.push_back(-1);
  return x.reshape(target);
}

Term dense(Term x, Term weights, Term bias) {
  const Term product = x.apply("MatMul", {weights.transpose({1, 0})});
  return bias ? product + bias : product;
}

Term standardize(Term x, const Integers& axes, double epsilon) {
  const Term centred = x - x.reduce("ReduceMean", axes);
  return centred / ((centred * centred).reduce("ReduceMean", axes) + epsilon).apply("Sqrt");
}

Integers batch_axes(Term x) {
  Integers axes = axes_between(0, x.rank());
  std::erase(axes, 1);
  return axes;
}

Term normalize(Term x, const Integers& axes, double epsilon) {
  return x / ((x * x).reduce("ReduceSum", axes) + epsilon).apply("Sqrt");
}

Term combine(const std::string& op_type, const Terms& operands) {
  if (operands.empty()) fail(ErrorCode::InvalidGraph, "has no inputs.");
  Term result = operands[0];
  for (const Term& operand : std::span(operands).subspan(1))
    result = result.apply(op_type, {operand});
  return result;
}

Term selu(Term x) {
  return x.apply("Elu", {}, {{"alpha", 1.6732632423543772F}}) * 1.0507009873554805;
}

Term softsign(Term x) { return x / (x.apply("Abs") + 1); }

Terms split_evenly(Term x, Index axis, Index count) {
  constexpr Index kMostParts = 1 << 16;
  const Dim whole = x.dim(axis);
  if (count < 1 || count > kMostParts || (whole.is_number() && whole.number() % count != 0)) {
    fail(ErrorCode::InvalidGraph, "cannot split axis {} of {} into {} equal parts.", axis,
         to_string(x.shape()), count);
  }
  return x.owner().add("Split", {x}, {{"axis", axis}, {"num_outputs", count}}, count);
}

Term cropped(Term x, const Integers& axes, const Integers& offsets, Term sizes) {
  const Term starts = x.list(offsets);
  const Term result = x.apply("Slice", {starts, starts + sizes, x.list(axes)});
  for (std::size_t i = 0; i < axes.size() && sizes.is_constant(); ++i) {
    if (differ(result.dim(axes[i]), sizes.pick(0, static_cast<Index>(i)).integer())) {
      fail(ErrorCode::InvalidGraph, "cannot take {} at {} from {}.", to_string(sizes.integers()),
           to_string(offsets), to_string(x.shape()));
    }
  }
  return result;
}

Term upsample(Term x, Index factor) {
  x.require_rank(4, 4);
  const auto scale = static_cast<float>(factor);
  return x.apply("Resize", {{}, x.owner().floats({1, 1, scale, scale})},
                 {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
}

Term resize(Term x, Term size, Attributes attributes) {
  const Term sizes = concat({x.sizes(0, 2), size.cast(ElementType::Int64)}, 0);
  return x.apply("Resize", {{}, {}, sizes}, std::move(attributes));
}

Term pool_regions(Term x, Term rois, const Integers& bins, double scale) {
  return x.apply("MaxRoiPool", {flatten_from(rois, 1)},
                 {{"pooled_shape", bins}, {"spatial_scale", static_cast<float>(scale)}});
}

Term count_to(Term limit) { return limit.like(0).apply("Range", {limit, limit.like(1)}); }

}  // namespace redshank::formats
