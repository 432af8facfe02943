#include "compute/depthwise_chain.h"

#include <algorithm>

#include "base/small_vector.h"
#include "base/system.h"

namespace redshank::compute {
namespace {

// Neighbouring bands both expand the lines between them, so a band should be many times that high.
constexpr Index kBandLines = 24;

void multiply_line(const DepthwiseChain::Pointwise& stage, Rows<const float> in, Rows<float> out,
                   Index pixels, Index first_pixel) {
  multiply({.rows = pixels,
            .columns = stage.weights.columns,
            .depth = stage.weights.depth,
            .a = in,
            .c = out,
            .epilogue = shifted(stage.epilogue, first_pixel, 0)},
           stage.weights, 0);
}

}  // namespace

bool DepthwiseChain::pays(Index floats) {
  return floats * kFloatSize > 2 * static_cast<Index>(system::level2_cache_size());
}

DepthwiseChain::DepthwiseChain(const ConvolutionShape& shape, int threads)
    : shape_(shape),
      ring_line_(whole_lines(shape.window.width().input * shape.filter.groups)),
      threads_(threads) {
  const Index lines = shape.window.height().output;
  const Index for_all_threads = ceil_div(threads, shape.batch);
  bands_ =
      threads == 1 ? 1 : std::max<Index>(lines / kBandLines / for_all_threads, 1) * for_all_threads;
  bands_ = std::min(bands_, lines);
}

// A seat has the ring, and then one line of the depthwise convolution's output.
Index DepthwiseChain::seat_floats() const {
  return shape_.window.height().taps * ring_line_ +
         whole_lines(shape_.window.width().output * shape_.filter.groups);
}

Index DepthwiseChain::scratch_bytes() const { return threads_ * seat_floats() * kFloatSize; }

void DepthwiseChain::run_band(const Operands& operands, Index image, Span lines,
                              float* scratch) const {
  const WindowAxis& height = shape_.window.height();
  const WindowAxis& width = shape_.window.width();
  const Index channels = shape_.filter.groups;
  const Rows<float> filtered{scratch + height.taps * ring_line_, channels};

  Index expanded_until = 0;
  const auto wide_line = [&](Index y) -> const float* {
    if (!height.contains(y)) return nullptr;
    const Rows<const float> input = operands.input;
    const float* const line = input.data + (image * height.input + y) * width.input * input.stride;
    if (!operands.expand) return line;

    float* const slot = scratch + y % height.taps * ring_line_;
    if (y >= expanded_until)
      multiply_line(*operands.expand, {line, input.stride}, {slot, channels}, width.input, 0);
    expanded_until = std::max(expanded_until, y + 1);
    return slot;
  };

  SmallVector<const float*, 8> rows(height.taps);
  for (Index y = lines.first; y < lines.first + lines.count; ++y) {
    for (Index tap = 0; tap < height.taps; ++tap) rows[tap] = wide_line(height.position(y, tap));

    const Index pixel = (image * height.output + y) * width.output;
    const Rows<float> output{operands.output.data + pixel * operands.output.stride,
                             operands.output.stride};
    DepthwiseConvolution::run_piece(
        width, operands.filter,
        {.rows = rows,
         .pixel_stride = operands.expand ? channels : operands.input.stride,
         .pixels = {0, width.output},
         .channels = {0, channels},
         .output = operands.project ? filtered : output,
         .epilogue = operands.epilogue});
    if (operands.project)
      multiply_line(*operands.project, {filtered.data, channels}, output, width.output, pixel);
  }
}

void DepthwiseChain::operator()(const Operands& operands, Crew& crew) const {
  crew.for_each(shape_.batch * bands_, [&](Index task, int seat) {
    run_band(operands, task / bands_,
             split(shape_.window.height().output, 1, bands_, task % bands_),
             static_cast<float*>(operands.scratch) + seat * seat_floats());
  });
}

}  // namespace redshank::compute
