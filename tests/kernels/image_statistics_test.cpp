#include "kernels/image_fixture.h"

namespace redshank::kernels {
namespace {

TEST_P(Kernels, sum_moments_AddsEachChannelExactly) {
  for (const Depth depth : kDepths) {
    for (Index channels = 1; channels <= 4; ++channels) {
      for (const Index count : {channels, 131 * channels}) {
        const Elements in = Elements::noise(guard(), depth, count);
        std::vector<double> actual(8, 1);
        std::vector<double> expected = actual;
        table().image->sum_moments({in.data(), depth, channels, count, actual.data(), &actual[4]});
        for (Index i = 0; i < count; ++i) {
          expected[i % channels] += in[i];
          expected[4 + i % channels] += in[i] * in[i];
        }
        EXPECT_EQ(actual, expected);
      }
    }
  }
}

TEST_P(Kernels, sum_moments_DoesNotOverflowOnManyBytes) {
  const std::vector<uint8_t> in(70000, 255);
  double sum = 0;
  double squares = 0;
  table().image->sum_moments({in.data(), Depth::UInt8, 1, 70000, &sum, &squares});
  EXPECT_EQ(squares, 70000.0 * 255 * 255);
}

TEST_P(Kernels, find_extremes_PassesOverNan) {
  for (const Depth depth : kDepths) {
    for (const Index count : kCounts) {
      const Elements in = Elements::noise(guard(), depth, count);
      if (depth == Depth::Float32) *in.data<float>(count - 1) = kNan;
      float actual[2] = {};
      table().image->find_extremes({in.data(), depth, count, &actual[0], &actual[1]});

      double least = kInfinity;
      double greatest = -kInfinity;
      for (Index i = 0; i < count; ++i) {
        least = std::fmin(least, in[i]);
        greatest = std::fmax(greatest, in[i]);
      }
      EXPECT_EQ(actual[0], least);
      EXPECT_EQ(actual[1], greatest);
    }
  }
}

TEST_P(Kernels, integrate_row_AddsRunningSumsToTheRowAbove) {
  for (Index channels = 1; channels <= 4; ++channels) {
    for (const Index count : kCounts) {
      const Elements in = Elements::noise(guard(), Depth::UInt8, count * channels);
      const Elements above = Elements::noise(guard(), Depth::Int32, count * channels, 1);
      const Elements out(guard(), Depth::Int32, count * channels);
      table().image->integrate_row(
          {in.data(), channels, above.data<uint32_t>(), out.data<uint32_t>(), count});

      double sums[4] = {};
      EXPECT_TRUE(out.are([&](Index i) {
        return wrapped(std::llrint(above[i] + (sums[i % channels] += in[i])), Depth::Int32);
      }));
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
