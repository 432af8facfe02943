#include "ops/window.h"

namespace redshank::ops {
namespace {

using compute::WindowAxis;

// Far above any real use, and small enough that a window's arithmetic cannot overflow.
constexpr Index kLargestAttribute = Index{1} << 20;

Integers read_list(const Attributes& attributes, std::string_view name, Index least,
                   Index most = kLargestAttribute) {
  auto values = attributes.get<Integers>(name, {});
  if (std::ranges::any_of(values, [&](Index value) { return value < least || value > most; })) {
    fail(ErrorCode::InvalidGraph, "has {} {}, but each must be from {} to {}.", name,
         to_string(values), least, most);
  }
  return values;
}

Index entry(const Integers& list, std::size_t i, Index fallback) {
  return list.empty() ? fallback : list[i];
}

Dim reach(const WindowAxis& axis, Dim taps) { return (taps - 1) * axis.dilation + 1; }

}  // namespace

WindowAttributes::WindowAttributes(const Attributes& attributes)
    : kernel_shape_(read_list(attributes, "kernel_shape", 1)),
      strides_(read_list(attributes, "strides", 1)),
      dilations_(read_list(attributes, "dilations", 1)),
      pads_(read_list(attributes, "pads", 0)),
      output_padding_(read_list(attributes, "output_padding", 0)),
      output_shape_(
          read_list(attributes, "output_shape", 0, kLargestAttribute * kLargestAttribute)),
      ceil_mode_(attributes.flag("ceil_mode")) {
  const auto auto_pad = attributes.get<std::string>("auto_pad", "NOTSET");
  if (auto_pad == "NOTSET" || auto_pad.empty()) return;

  pads_.clear();
  if (auto_pad == "SAME_UPPER") {
    padding_ = Padding::SameUpper;
  } else if (auto_pad == "SAME_LOWER") {
    padding_ = Padding::SameLower;
  } else if (auto_pad != "VALID") {
    fail(ErrorCode::InvalidGraph, "has the unknown auto_pad '{}'.", auto_pad);
  }
}

/// A negative total means that the windows fall short of the end, which is not made up for.
void WindowAttributes::split_padding(WindowAxis& axis, Index total) const {
  total = std::max<Index>(total, 0);
  axis.pad_before = padding_ == Padding::SameUpper ? total / 2 : total - total / 2;
  axis.pad_after = total - axis.pad_before;
}

void WindowAttributes::check_rank(std::span<const Dim> taps) const {
  const std::size_t rank = taps.size();
  const auto check = [&](std::string_view name, const Integers& list, std::size_t wanted) {
    if (list.empty() || list.size() == wanted) return;
    fail(ErrorCode::InvalidGraph, "has {} {}, but needs {} of them.", name, to_string(list),
         wanted);
  };
  check("kernel_shape", kernel_shape_, rank);
  check("strides", strides_, rank);
  check("dilations", dilations_, rank);
  check("pads", pads_, 2 * rank);
  check("output_padding", output_padding_, rank);
  if (output_shape_.size() != rank + 2) check("output_shape", output_shape_, rank);

  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (below(taps[axis], 1))
      fail(ErrorCode::InvalidArgument, "has an empty window, {}.", to_string(taps));
    if (!kernel_shape_.empty() && differ(taps[axis], kernel_shape_[axis])) {
      fail(ErrorCode::InvalidArgument, "has kernel_shape {}, but its weights have {}.",
           to_string(kernel_shape_), to_string(taps));
    }
  }
}

WindowAxis WindowAttributes::explicit_axis(std::size_t axis, std::size_t rank) const {
  return {.stride = entry(strides_, axis, 1),
          .dilation = entry(dilations_, axis, 1),
          .pad_before = entry(pads_, axis, 0),
          .pad_after = entry(pads_, rank + axis, 0)};
}

Dim WindowAttributes::output_size(const WindowAxis& axis, Dim input, Dim taps) const {
  const auto rounded_up = [&](Dim size) {
    return floor_div(size + (axis.stride - 1), axis.stride);
  };
  if (padding_ != Padding::Explicit) return rounded_up(input);

  const Dim slack = input + (axis.pad_before + axis.pad_after) - reach(axis, taps);
  if (!ceil_mode_) return floor_div(slack, axis.stride) + 1;

  // Rounding up may add a window, but not one that starts in the padding after the input.
  return min(rounded_up(slack) + 1, rounded_up(input + axis.pad_before));
}

Shape WindowAttributes::output_shape(std::span<const Dim> input, std::span<const Dim> taps) const {
  check_rank(taps);
  Shape shape;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    shape.push_back(output_size(explicit_axis(axis, input.size()), input[axis], taps[axis]));
    if (below(shape.back(), 0)) {
      fail(ErrorCode::InvalidArgument, "has a window of {}, which does not fit an image of {}.",
           to_string(taps), to_string(input));
    }
  }
  return shape;
}

std::vector<WindowAxis> WindowAttributes::axes(std::span<const Index> input,
                                               std::span<const Index> taps) const {
  std::vector<WindowAxis> window(input.size());
  for (std::size_t i = 0; i < input.size(); ++i) {
    WindowAxis& axis = window[i];
    axis = explicit_axis(i, input.size());
    axis.input = input[i];
    axis.taps = taps[i];
    axis.output = output_size(axis, axis.input, axis.taps).number();
    if (padding_ == Padding::Explicit) continue;

    const Dim full = reach(axis, axis.taps) + (axis.output - 1) * axis.stride;
    split_padding(axis, full.number() - axis.input);
  }
  return window;
}

Dim WindowAttributes::transposed_size(std::size_t axis, std::size_t rank, Dim input,
                                      Dim taps) const {
  if (!output_shape_.empty()) return output_shape_[output_shape_.size() - rank + axis];
  const WindowAxis given = explicit_axis(axis, rank);
  if (padding_ != Padding::Explicit) return input * given.stride;
  return (input - 1) * given.stride + reach(given, taps) +
         (entry(output_padding_, axis, 0) - given.pad_before - given.pad_after);
}

Shape WindowAttributes::transposed_output_shape(std::span<const Dim> input,
                                                std::span<const Dim> taps) const {
  check_rank(taps);
  Shape shape;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    shape.push_back(transposed_size(axis, input.size(), input[axis], taps[axis]));
  }
  return shape;
}

std::vector<WindowAxis> WindowAttributes::transposed_axes(std::span<const Index> input,
                                                          std::span<const Index> taps) const {
  std::vector<WindowAxis> window(input.size());
  for (std::size_t i = 0; i < input.size(); ++i) {
    WindowAxis& axis = window[i];
    axis = explicit_axis(i, input.size());
    axis.output = input[i];
    axis.taps = taps[i];
    axis.input = transposed_size(i, input.size(), input[i], taps[i]).number();
    if (padding_ == Padding::Explicit && output_shape_.empty()) continue;

    const Dim full = reach(axis, axis.taps) + Dim(axis.output - 1) * axis.stride;
    split_padding(axis, (full + entry(output_padding_, i, 0)).number() - axis.input);
  }
  return window;
}

}  // namespace redshank::ops
