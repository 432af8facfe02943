#include "compute/thin_convolution.h"

#include <algorithm>

namespace redshank::compute {
namespace {

Index padded_width(const WindowAxis& width) {
  return width.pad_before + width.input + width.pad_after;
}

Extents padded_strides(Extents shape, const WindowAxis& width) {
  shape.back() = padded_width(width);
  return Layout::dense(shape, channels_last(shape.size())).strides;
}

/// The same convolution on the padded image, with each row of the window as one tap.
ConvolutionShape fold_rows(ConvolutionShape shape) {
  WindowAxis& width = shape.window.axes[2];
  shape.filter.channels *= width.taps;
  shape.filter.taps[2] = 1;
  width = {.input = padded_width(width), .output = width.output, .stride = width.stride};
  return shape;
}

}  // namespace

bool ThinConvolution::suits(const ConvolutionShape& shape) {
  const WindowAxis& width = shape.window.width();
  return shape.filter.groups == 1 && shape.filter.channels < 8 && width.taps > 1 &&
         width.dilation == 1 &&
         width.position(width.output - 1, width.taps - 1) < width.input + width.pad_after;
}

ThinConvolution::ThinConvolution(const ConvolutionShape& shape, const Layout& input, int threads)
    : width_(shape.window.width()),
      channels_(shape.filter.channels),
      line_floats_(padded_width(width_) * channels_),
      lines_(shape.batch * shape.window.depth().input * shape.window.height().input),
      padded_floats_(whole_lines(checked_multiply(lines_, line_floats_))),
      copy_(input.shape, input.strides, padded_strides(input.shape, width_), sizeof(float)),
      folded_(fold_rows(shape), threads) {}

void ThinConvolution::operator()(const ConvolutionOperands& operands, Crew& crew) const {
  auto* const padded = static_cast<float*>(operands.scratch);
  const Index before = width_.pad_before * channels_;
  const Index after = width_.pad_after * channels_;

  for (Index line = 0; line < lines_; ++line) {
    std::fill_n(padded + line * line_floats_, before, 0.0F);
    std::fill_n(padded + (line + 1) * line_floats_ - after, after, 0.0F);
  }
  copy_(operands.input.data, padded + before, crew);

  folded_({{padded, channels_},
           operands.filter,
           operands.output,
           operands.epilogue,
           padded + padded_floats_},
          crew);
}

}  // namespace redshank::compute
