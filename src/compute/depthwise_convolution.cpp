#include <algorithm>

#include "base/cpu.h"
#include "compute/convolution.h"
#include "compute/pixel_list.h"

namespace redshank::compute {
namespace {

// A few lines of this many pixels and channels stay in cache from one output line to the next.
constexpr Index kPiecePixels = 256;
constexpr Index kBlockChannels = 256;

}  // namespace

DepthwiseConvolution::DepthwiseConvolution(const ConvolutionShape& shape, int threads)
    : shape_(shape),
      lines_(shape.output_rows() / shape.window.width().output),
      pieces_(ceil_div(shape.window.width().output, kPiecePixels)),
      channel_blocks_(ceil_div(shape.filter.groups, kBlockChannels)) {
  // Threads divide a small image by channels and a large one by lines, as the products around it
  // do.
  if (shape.output_rows() < shape.filter.groups) {
    channel_blocks_ =
        std::min(round_up(channel_blocks_, threads), ceil_div(shape.filter.groups, 16));
  }
}

void DepthwiseConvolution::run_piece(const WindowAxis& width, const Filter& filter,
                                     const Piece& piece) {
  active_kernels().depthwise(
      {.input_rows = piece.rows.data(),
       .input_width = width.input,
       .pixel_stride = piece.pixel_stride,
       .weights = {reinterpret_cast<const float*>(filter.data) + piece.channels.first,
                   filter.shape.groups},
       .height = std::ssize(piece.rows),
       .width = width.taps,
       .stride = width.stride,
       .dilation = width.dilation,
       .padding = -width.position(piece.pixels.first, 0),
       .out = piece.output,
       .output_width = piece.pixels.count,
       .channels = piece.channels.count,
       .epilogue = piece.epilogue});
}

void DepthwiseConvolution::run_line(const ConvolutionOperands& operands, Index line, Span pixels,
                                    Span channels) const {
  const WindowAxis& width = shape_.window.width();
  const auto rows = list_lines<float>(
      shape_.window, {operands.input.data + channels.first, operands.input.stride}, line);

  const Index row = line * width.output + pixels.first;
  const Rows<float> output = operands.output;
  run_piece(width, operands.filter,
            {.rows = rows,
             .pixel_stride = operands.input.stride,
             .pixels = pixels,
             .channels = channels,
             .output = {output.data + row * output.stride + channels.first, output.stride},
             .epilogue = shifted(operands.epilogue, row, channels.first)});
}

void DepthwiseConvolution::operator()(const ConvolutionOperands& operands, Crew& crew) const {
  const Index width = shape_.window.width().output;
  const Index channels = shape_.filter.groups;
  const Index parts = lines_ * pieces_;
  const bool by_channels = shape_.output_rows() < channels;
  const Index task_work = width / pieces_ * (channels / channel_blocks_) * shape_.window.taps();

  crew.for_ranges(parts * channel_blocks_, 40'000 / (task_work + 1),
                  [&](Index first, Index last, int) {
                    for (Index index = first; index < last; ++index) {
                      const Index part = by_channels ? index % parts : index / channel_blocks_;
                      const Index block = by_channels ? index / parts : index % channel_blocks_;
                      run_line(operands, part / pieces_, split(width, 8, pieces_, part % pieces_),
                               split(channels, 16, channel_blocks_, block));
                    }
                  });
}

}  // namespace redshank::compute
