#include <numbers>

#include "kernels/image_fixture.h"

namespace redshank::kernels {
namespace {

constexpr double kPi = std::numbers::pi;

Index run_length(Index count) { return std::max(count, kLeastRun); }

TEST_P(Kernels, measure_edges_TakesEitherNorm) {
  for (const Index count : kCounts) {
    const Elements dx = Elements::noise(guard(), Depth::Int16, run_length(count));
    const Elements dy = Elements::noise(guard(), Depth::Int16, run_length(count), 1);
    const Elements out(guard(), Depth::Int32, count);
    table().image->measure_edges(
        {dx.data<int16_t>(), dy.data<int16_t>(), false, out.data<int32_t>(), count});
    EXPECT_TRUE(out.are([&](Index i) { return std::abs(dx[i]) + std::abs(dy[i]); }));
    table().image->measure_edges(
        {dx.data<int16_t>(), dy.data<int16_t>(), true, out.data<int32_t>(), count});
    EXPECT_TRUE(out.are([&](Index i) { return dx[i] * dx[i] + dy[i] * dy[i]; }));
  }
}

TEST_P(Kernels, thin_edges_KeepsPeaksAlongTheGradient) {
  for (const Index count : kCounts) {
    const Index stride = run_length(count) + 2;
    const Elements dx = Elements::noise(guard(), Depth::Int16, run_length(count));
    const Elements dy = Elements::noise(guard(), Depth::Int16, run_length(count), 1);
    const Elements strengths(guard(), Depth::Int32, 3 * stride,
                             [&](Index) { return generator_() % 6; });
    const Elements out(guard(), Depth::UInt8, count);
    const auto row = [&](Index y) { return strengths.data<int32_t>(y * stride + 1); };
    table().image->thin_edges({dx.data<int16_t>(),
                               dy.data<int16_t>(),
                               {row(0), row(1), row(2)},
                               2,
                               4,
                               out.data(),
                               count});

    EXPECT_TRUE(out.are([&](Index x) -> double {
      const Index eighth = (std::llrint(std::atan2(dy[x], dx[x]) / kPi * 4) + 4) % 4;
      const Index step = eighth == 0 ? 1 : stride + 2 - eighth;
      const int32_t* const at = row(1) + x;
      const bool is_peak = *at > at[-step] && (eighth % 2 == 0 ? *at >= at[step] : *at > at[step]);
      if (!is_peak || *at <= 2) return 0;
      return *at > 4 ? ThinEdges::kStrong : ThinEdges::kWeak;
    }));
  }
}

TEST_P(Kernels, score_corners_FindsTheBestArcOfNine) {
  for (const Index count : {1, 131}) {
    const Index stride = run_length(count) + 6;
    const Elements image = Elements::noise(guard(), Depth::UInt8, 7 * stride);
    const Elements out(guard(), Depth::UInt8, count);
    const uint8_t* const centre = image.data(3 * stride + 3);
    table().image->score_corners({{centre, stride}, 5, out.data(), count});

    Index circle[16];
    for (int i = 0; i < 16; ++i)
      circle[i] = std::lround(3.1 * std::sin(i * kPi / 8)) * stride +
                  std::lround(3.1 * std::cos(i * kPi / 8));
    EXPECT_TRUE(out.are([&](Index x) {
      int best = 0;
      for (int arc = 0; arc < 32; ++arc) {
        int margin = 255;
        for (int i = 0; i < 9; ++i)
          margin = std::min(margin,
                            (centre[x + circle[(arc + i) % 16]] - centre[x]) * (arc < 16 ? 1 : -1));
        best = std::max(best, margin);
      }
      return best > 5 ? best : 0;
    }));
  }
}

TEST_P(Kernels, respond_to_corners_GivesHarrisOrTheLesserEigenvalue) {
  for (const Index count : kCounts) {
    const Matrix in = random(3, run_length(count));
    const Elements out(guard(), Depth::Float32, count);
    for (const bool harris : {false, true}) {
      table().image->respond_to_corners(
          {&in(0, 0), &in(1, 0), &in(2, 0), harris, 0.25F, out.data<float>(), count});
      const auto expected = [&](Index x) {
        const double trace = double{in(0, x)} + in(2, x);
        const double determinant = double{in(0, x)} * in(2, x) - double{in(1, x)} * in(1, x);
        return harris ? determinant - trace * trace / 4
                      : trace / 2 - std::sqrt(trace * trace / 4 - determinant);
      };
      EXPECT_TRUE(out.are(expected, 8 * kRounding));
    }
  }
}

TEST_P(Kernels, bin_gradients_SharesTheLongestBetweenTwoBins) {
  constexpr Index kBins = 5;
  for (const Index count : {1, 37}) {
    for (const bool full_turn : {false, true}) {
      const Matrix in = random(6, count + 2);
      const Matrix out = blank(kBins, count);
      table().image->bin_gradients({{&in(0, 1), &in(1, 1), &in(2, 1)},
                                    2,
                                    3 * in.stride,
                                    kBins,
                                    full_turn,
                                    out.out(),
                                    count});

      EXPECT_TRUE(matches(out, [&](Index bin, Index x) {
        const auto dx = [&](Index c) { return double{in(3 * c + 1, x + 2)} - in(3 * c + 1, x); };
        const auto dy = [&](Index c) { return double{in(3 * c + 2, x + 1)} - in(3 * c, x + 1); };
        const Index c = std::hypot(dx(1), dy(1)) > std::hypot(dx(0), dy(0)) ? 1 : 0;
        const double place = std::atan2(dy(c), dx(c)) / (full_turn ? 2 * kPi : kPi) * kBins;
        const double distance =
            std::abs(std::remainder(place - static_cast<double>(bin) - 0.5, kBins));
        // A length under 3, over ten bins in a turn that is right to 2^-22, and a few roundings.
        return Expected{std::hypot(dx(c), dy(c)) * std::max(1 - distance, 0.0), 60 * 0x1p-22};
      }));
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
