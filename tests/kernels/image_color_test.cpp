#include <array>

#include "kernels/image_fixture.h"

namespace redshank::kernels {
namespace {

constexpr Depth kBytes = Depth::UInt8;

TEST_P(Kernels, bound_pixels_NeedsEveryChannelWithin) {
  for (Index channels = 1; channels <= 4; ++channels) {
    for (const Index count : kCounts) {
      const Elements in = Elements::noise(guard(), kBytes, count * channels);
      const Elements out(guard(), kBytes, count);
      const BoundPixels task{in.data(), channels,       out.data(),
                             count,     {20, 0, 60, 9}, {200, 230, 255, 180}};
      table().image->bound_pixels(task);
      EXPECT_TRUE(out.are([&](Index x) {
        for (Index c = 0; c < channels; ++c) {
          if (in[x * channels + c] < task.low[c] || in[x * channels + c] > task.high[c]) return 0;
        }
        return 255;
      }));
    }
  }
}

TEST_P(Kernels, reorder_pixels_PicksChannels) {
  for (Index from = 1; from <= 4; ++from) {
    for (Index to = 1; to <= 4; ++to) {
      for (const Index count : {1, 64, 131}) {
        const Elements in = Elements::noise(guard(), kBytes, count * from);
        const Elements out(guard(), kBytes, count * to);
        const ReorderPixels task{in.data(),
                                 from,
                                 out.data(),
                                 to,
                                 count,
                                 {static_cast<uint8_t>(from - 1), 0, static_cast<uint8_t>(from / 2),
                                  ReorderPixels::kOpaque}};
        table().image->reorder_pixels(task);
        EXPECT_TRUE(out.are(
            [&](Index i) { return i % to == 3 ? 255 : in[i / to * from + task.picks[i % to]]; }));
      }
    }
  }
}

TEST_P(Kernels, halve_pixels_KeepsTheEvenOnes) {
  for (Index channels = 1; channels <= 4; ++channels) {
    for (const Index count : kCounts) {
      const Elements in = Elements::noise(guard(), kBytes, 2 * count * channels);
      const Elements out(guard(), kBytes, count * channels);
      table().image->halve_pixels({in.data(), channels, out.data(), count});
      EXPECT_TRUE(out.are([&](Index i) { return in[2 * i - i % channels]; }));
    }
  }
}

TEST_P(Kernels, merge_planes_Interleaves) {
  for (Index channels = 1; channels <= 4; ++channels) {
    for (const Index count : kCounts) {
      const Elements in = Elements::noise(guard(), kBytes, count * channels);
      const Elements out(guard(), kBytes, count * channels);
      MergePlanes task{{}, channels, out.data(), count};
      for (Index c = 0; c < channels; ++c) task.planes[c] = in.data(c * count);
      table().image->merge_planes(task);
      EXPECT_TRUE(out.are([&](Index i) { return in[i % channels * count + i / channels]; }));
    }
  }
}

TEST_P(Kernels, project_pixels_WeighsThreeChannels) {
  using enum ProjectPixels::Pixels;
  for (const Index channels : {3, 4}) {
    for (const auto pixels : {Each, FirstOfPair, SumOfPair}) {
      for (const Index count : {1, 64, 131}) {
        const Index span = pixels == Each ? channels : 2 * channels;
        const Elements in = Elements::noise(guard(), kBytes, count * span);
        const Elements out(guard(), kBytes, count);
        table().image->project_pixels({in.data(),
                                       channels,
                                       out.data(),
                                       count,
                                       {700000, -500000, 450000},
                                       1 << 19,
                                       20,
                                       pixels});

        const auto weighed = [&](Index i) {
          return 700000 * in[i] - 500000 * in[i + 1] + 450000 * in[i + 2];
        };
        EXPECT_TRUE(out.are([&](Index x) {
          const double sum =
              weighed(x * span) + (pixels == SumOfPair ? weighed(x * span + channels) : 0);
          return std::floor(sum / 0x1p20 + 0.5);
        }));
      }
    }
  }
}

TEST_P(Kernels, decode_yuv_FindsTheSamplesOfEachLayout) {
  using enum DecodeYuv::Layout;
  for (const auto layout : {Full, Halved, Paired, Yuyv, Uyvy}) {
    for (const Index channels : {3, 4}) {
      for (const Index count : {2, 64, 134}) {
        const Elements y = Elements::noise(guard(), kBytes, layout >= Yuyv ? 2 * count : count);
        const Elements u =
            Elements::noise(guard(), kBytes, layout == Halved ? count / 2 : count, 1);
        const Elements v =
            Elements::noise(guard(), kBytes, layout == Halved ? count / 2 : count, 2);
        const Elements out(guard(), kBytes, count * channels);
        const DecodeYuv task{layout,
                             y.data(),
                             u.data(),
                             v.data(),
                             out.data(),
                             channels,
                             count,
                             16,
                             1200000,
                             {1000, -400000, 2100000},
                             {1700000, -850000, -3}};
        table().image->decode_yuv(task);

        const auto samples = [&](Index x) -> std::array<double, 3> {
          const Index pair = x / 2;
          switch (layout) {
            case Full: return {y[x], u[x], v[x]};
            case Halved: return {y[x], u[pair], v[pair]};
            case Paired: return {y[x], u[2 * pair], u[2 * pair + 1]};
            case Yuyv: return {y[2 * x], y[4 * pair + 1], y[4 * pair + 3]};
            default: return {y[2 * x + 1], y[4 * pair], y[4 * pair + 2]};
          }
        };
        EXPECT_TRUE(out.are([&](Index i) {
          const Index c = i % channels;
          if (c == 3) return 255.0;
          const std::array<double, 3> at = samples(i / channels);
          const double sum = task.luma * std::max(at[0] - 16, 0.0) +
                             task.from_u[c] * (at[1] - 128) + task.from_v[c] * (at[2] - 128);
          return std::floor(sum / 0x1p20 + 0.5);
        }));
      }
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
