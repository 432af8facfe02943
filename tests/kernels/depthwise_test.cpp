#include "base/text.h"
#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

struct Geometry {
  Index height, width, stride, dilation, padding;
};

constexpr Geometry kGeometries[] = {
    {1, 1, 1, 1, 0}, {3, 3, 1, 1, 1}, {3, 3, 2, 1, 1}, {3, 3, 2, 1, 0},
    {5, 5, 1, 1, 2}, {5, 5, 2, 1, 2}, {7, 7, 1, 1, 3}, {3, 3, 1, 2, 2},
    {2, 4, 3, 1, 1}, {1, 9, 1, 1, 8}, {3, 3, 1, 1, 5}, {5, 5, 2, 4, 8},
};

/// The rows of an image that has one pixel in each row of `pixels`, from `channel` on. With more
/// than two rows, the first is padding.
std::vector<const float*> image_rows(const Matrix& pixels, Index height, Index channel = 0) {
  std::vector<const float*> rows(height);
  for (Index i = height > 2 ? 1 : 0; i < height; ++i)
    rows[i] = &pixels(i * pixels.rows / height, channel);
  return rows;
}

Index output_width(const Geometry& g, Index input_width) {
  return std::max<Index>(input_width + 2 * g.padding - (g.width - 1) * g.dilation - 1, 0) /
             g.stride +
         1;
}

Depthwise arguments(const Geometry& g, const std::vector<const float*>& rows, const Matrix& pixels,
                    const Matrix& weights, const Matrix& out) {
  return {.input_rows = rows.data(),
          .input_width = pixels.rows / g.height,
          .pixel_stride = pixels.stride,
          .weights = weights.in(),
          .height = g.height,
          .width = g.width,
          .stride = g.stride,
          .dilation = g.dilation,
          .padding = g.padding,
          .out = out.out(),
          .output_width = out.rows,
          .channels = out.columns};
}

testing::AssertionResult is_convolution(const Matrix& out, const Depthwise& args) {
  return matches(out, [&](Index x, Index c) {
    ExpectedSum sum;
    for (Index tap = 0; tap < args.height * args.width; ++tap) {
      const float* const row = args.input_rows[tap / args.width];
      const Index p = x * args.stride + tap % args.width * args.dilation - args.padding;
      if (row == nullptr || p < 0 || p >= args.input_width) continue;
      sum.add(double{row[p * args.pixel_stride + c]} *
              args.weights.data[tap * args.weights.stride + c]);
    }
    return expected_epilogue(args.epilogue, sum, x, c);
  });
}

TEST_P(Kernels, depthwise_ConvolvesARowForEveryGeometry) {
  for (const Geometry& g : kGeometries) {
    for (const Index input_width : {1, 2, 7, 14, 29}) {
      for (const Index channels : {1, 8, 19, 35}) {
        const Matrix pixels = random(g.height * input_width, channels);
        const Matrix weights = random(g.height * g.width, channels);
        const Matrix out = blank(output_width(g, input_width), channels);
        const std::vector rows = image_rows(pixels, g.height);
        const Depthwise args = arguments(g, rows, pixels, weights, out);
        table().depthwise(args);
        ASSERT_TRUE(is_convolution(out, args))
            << text("geometry {}, width {}", &g - kGeometries, input_width);
      }
    }
  }
}

TEST_P(Kernels, depthwise_AppliesEachEpilogue) {
  for (const Geometry& g : {kGeometries[1], kGeometries[5], kGeometries[7]}) {
    const Matrix pixels = random(g.height * 17, 21);
    const Matrix weights = random(g.height * g.width, 21);
    const Matrix bias = random(1, 21);
    const Matrix residual = random(output_width(g, 17), 21, -1, 1, 5);
    const std::vector rows = image_rows(pixels, g.height);
    for (const Epilogue& epilogue : epilogues(bias, residual)) {
      const Matrix out = blank(residual.rows, 21);
      Depthwise args = arguments(g, rows, pixels, weights, out);
      args.epilogue = epilogue;
      table().depthwise(args);
      ASSERT_TRUE(is_convolution(out, args));
    }
  }
}

TEST_P(Kernels, depthwise_GivesTheSameBitsInAnyWindow) {
  for (const Geometry& g : kGeometries) {
    const Matrix pixels = random(g.height * 23, 35);
    const Matrix weights = random(g.height * g.width, 35);
    const Matrix whole = blank(output_width(g, 23), 35);
    table().depthwise(arguments(g, image_rows(pixels, g.height), pixels, weights, whole));

    const Matrix out = blank(whole.rows, whole.columns);
    for (Index c = 0; c < out.columns; c += 5) {
      const std::vector rows = image_rows(pixels, g.height, c);
      for (Index x = 0; x < out.rows; ++x) {
        Depthwise args = arguments(g, rows, pixels, weights, out);
        args.weights = weights.in(0, c);
        args.padding -= x * g.stride;
        args.out = out.out(x, c);
        args.output_width = 1;
        args.channels = 5;
        table().depthwise(args);
      }
    }
    EXPECT_TRUE(same_bits(out, whole)) << "geometry " << &g - kGeometries;
  }
}

TEST_P(Kernels, depthwise_KeepsNanAndInfinityToTheWindowsThatHoldThem) {
  const Geometry& g = kGeometries[1];
  const Matrix pixels = random(g.height * 20, 9);
  const Matrix weights = random(g.height * g.width, 9);
  pixels(20, 0) = kInfinity;
  pixels(30, 8) = kNan;
  pixels(59, 4) = -kInfinity;

  const Matrix out = blank(20, 9);
  const std::vector rows = image_rows(pixels, g.height);
  const Depthwise args = arguments(g, rows, pixels, weights, out);
  table().depthwise(args);
  EXPECT_TRUE(is_convolution(out, args));
}

}  // namespace
}  // namespace redshank::kernels
