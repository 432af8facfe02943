#include "network.h"

#include "kernels/isa.h"

namespace {

namespace kernels = redshank::kernels::REDSHANK_ISA;
using redshank::kernels::Epilogue;
using redshank::kernels::Index;
using redshank::kernels::UnaryKind;

/// A matrix as the right-hand side of a product.
template <int Depth, int Columns>
struct Panels {
  static constexpr int kCount = (Columns + kernels::kPanelWidth - 1) / kernels::kPanelWidth;
  static constexpr int kStride = Depth * kernels::kPanelWidth;

  void pack(const float (&matrix)[Depth][Columns]) {
    kernels::pack({.source = matrix,
                   .depth = Depth,
                   .columns = Columns,
                   .depth_stride = Columns,
                   .column_stride = 1,
                   .panels = data,
                   .panel_stride = kStride});
  }

  float data[kCount * kStride];
};

// Kernels allocate nothing, so this and the stack are all of the network's memory.
Panels<kTaps, kChannels> lines_panels;
Panels<kChannels, kClasses> dense_panels;
float lines[kLinesSide][kLinesSide * kChannels];
float blurred[kBlurredSide * kBlurredSide * kChannels];
float means[kChannels];
float scores[kClasses];

/// A convolution is a product that reads the image in place: each pixel's window is three runs of
/// three elements. One list of where they start serves every row, with an offset.
void find_lines(const Image& image) {
  const float* starts[kWindow * kLinesSide];
  for (int run = 0; run < kWindow; ++run) {
    for (int x = 0; x < kLinesSide; ++x) starts[run * kLinesSide + x] = &image.pixels[run][x];
  }

  const Epilogue bias_and_relu{.bias = kWeights.lines_bias,
                               .activation = {UnaryKind::Clamp, 0, __builtin_inff()}};
  for (Index y = 0; y < kLinesSide; ++y) {
    kernels::gemm({.rows = kLinesSide,
                   .columns = kChannels,
                   .depth = kWindow,
                   .row_starts = starts,
                   .row_offset = y * kImageSide,
                   .taps = kWindow,
                   .b = lines_panels.data,
                   .panel_stride = decltype(lines_panels)::kStride,
                   .c = {lines[y], kChannels},
                   .epilogue = bias_and_relu});
  }
}

void blur() {
  for (int y = 0; y < kBlurredSide; ++y) {
    const float* rows[kWindow];
    for (int i = 0; i < kWindow; ++i) {
      const int row = y * kBlurStride + i - kBlurPadding;
      rows[i] = row >= 0 && row < kLinesSide ? lines[row] : nullptr;
    }

    kernels::depthwise({.input_rows = rows,
                        .input_width = kLinesSide,
                        .pixel_stride = kChannels,
                        .weights = {kWeights.blur[0], kChannels},
                        .height = kWindow,
                        .width = kWindow,
                        .stride = kBlurStride,
                        .padding = kBlurPadding,
                        .out = {blurred + y * kBlurredSide * kChannels, kChannels},
                        .output_width = kBlurredSide,
                        .channels = kChannels});
  }
}

void average() {
  constexpr int kPixels = kBlurredSide * kBlurredSide;
  kernels::reduce_box({.in = blurred,
                       .extents = {1, 1, kPixels},
                       .steps = {0, 0, kChannels},
                       .out = means,
                       .channels = kChannels,
                       .scale = 1.0F / kPixels});
}

void score() {
  kernels::gemm({.rows = 1,
                 .columns = kClasses,
                 .depth = kChannels,
                 .a = {means},
                 .b = dense_panels.data,
                 .panel_stride = decltype(dense_panels)::kStride,
                 .c = {scores}});
}

}  // namespace

void pack_weights() {
  lines_panels.pack(kWeights.lines);
  dense_panels.pack(kWeights.dense);
}

Probabilities classify(const Image& image) {
  find_lines(image);
  blur();
  average();
  score();

  Probabilities result{};
  kernels::softmax({.in = {scores}, .out = {result.of}, .rows = 1, .columns = kClasses});
  return result;
}
