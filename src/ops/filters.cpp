#include "ops/filters.h"

#include <algorithm>

#include "compute/weight_store.h"
#include "ops/epilogue.h"

namespace redshank::ops {
namespace {

compute::Window as_window(std::span<const compute::WindowAxis> axes) {
  compute::Window window;
  if (axes.size() > window.axes.size())
    fail(ErrorCode::NotImplemented, "is not implemented for more than three spatial axes.");
  std::ranges::copy_backward(axes, window.axes.end());
  return window;
}

}  // namespace

Index read_groups(const Attributes& attributes) {
  const auto groups = attributes.get<Index>("group", 1);
  if (groups < 1) fail(ErrorCode::InvalidGraph, "has {} groups, but needs at least one.", groups);
  return groups;
}

Shape filtered_shape(const Inference& in, const WindowAttributes& attributes, Index groups,
                     bool transposed) {
  in.require_rank(0, 3, kAnyRank);
  in.require_rank(1, in.rank(0));
  const Shape& input = in.shape(0);
  const Shape& weights = in.shape(1);

  const Dim channels = transposed ? weights[0] : weights[1] * groups;
  const Dim outputs = transposed ? weights[1] * groups : weights[0];
  if (differ(input[1], channels) || is_indivisible(weights[0], groups)) {
    fail(ErrorCode::InvalidArgument, "cannot apply the weights {} to {} in {} group(s).",
         in.describe(1), in.describe(0), groups);
  }
  in.require_shape(kBiasInput, {outputs});

  Shape shape{input[0], outputs};
  shape.append(transposed ? attributes.transposed_output_shape(input.slice(2), weights.slice(2))
                          : attributes.output_shape(input.slice(2), weights.slice(2)));
  in.require_shape(kResidualInput, shape);
  return shape;
}

bool is_checked(const Node& node) { return node.output()->shape.has_value(); }

std::optional<Extents> known_image(const Node& node) {
  const std::optional<Shape>& input = node.inputs[0]->shape;
  if (!is_checked(node) || !input) return std::nullopt;
  Shape shape = *input;
  if (!shape[0].is_number()) shape[0] = 1;
  shape[1] = 0;  // the weights tell the channels
  return to_numbers(shape);
}

compute::FilterShape filter_shape(std::span<const Index> weights, Index groups, bool transposed) {
  compute::FilterShape shape{groups, weights[0] / groups, weights[1]};
  if (transposed) std::swap(shape.outputs, shape.channels);
  std::ranges::copy_backward(weights.subspan(2), shape.taps.end());
  return shape;
}

compute::FilterSource filter_source(const Layout& weights, Index groups, bool transposed) {
  compute::FilterSource source{0, weights.shape[0] / groups * weights.strides[0],
                               weights.strides[0], weights.strides[1]};
  if (transposed) std::swap(source.output_stride, source.channel_stride);
  std::ranges::copy_backward(weights.strides.slice(2), source.tap_strides.end());
  return source;
}

compute::ConvolutionShape convolution_shape(const WindowAttributes& attributes,
                                            std::span<const Index> input,
                                            std::span<const Index> weights, Index groups,
                                            bool transposed) {
  const std::span<const Index> image = input.subspan(2);
  const std::span<const Index> taps = weights.subspan(2);
  return {input[0],
          as_window(transposed ? attributes.transposed_axes(image, taps)
                               : attributes.axes(image, taps)),
          filter_shape(weights, groups, transposed)};
}

std::string store_key(const compute::Filter& filter, const std::string& name) {
  return text("{} filter in {} {}", to_string(filter.form), filter.shape.groups, name);
}

void pack(compute::Filter& filter, const compute::FilterSource& source, const Tensor& weights,
          const std::string& name, Preparation& preparation) {
  filter.data =
      preparation.store.get(store_key(filter, name), filter.bytes(), [&](std::byte* packed) {
        compute::pack_filter(filter, source, weights.data(), packed, preparation.crew);
      });
}

}  // namespace redshank::ops
