#include "kernels/image_fixture.h"

namespace redshank::kernels {
namespace {

void check_resampling(const Table& table, Guard guard, Index channels, Index taps, Index count,
                      ResampleRow::Form form) {
  const bool fixed_point = form == ResampleRow::Form::FixedPoint;
  const bool is_real = form == ResampleRow::Form::Reals;
  constexpr Index kGroup = ResampleRow::kGroup;
  const Depth depth = fixed_point ? Depth::Int32 : Depth::Float32;
  const double one = fixed_point ? 1 << ResampleRow::kFractionBits : 1;
  const Index padded = (count + kGroup - 1) / kGroup * kGroup;
  const auto start = [&](Index x) { return x < count ? x * 3 / 2 * channels : 0; };
  const auto weight = [&](Index x, Index t) {
    return t < taps ? static_cast<double>((x + t * t) % 7 - 2) / 32 : 0;
  };

  const Elements in(guard, is_real ? depth : Depth::UInt8,
                    start(count - 1) + taps * channels + (is_real ? 3 : 15),
                    [](Index i) { return i * 37 % 256; });
  const Elements starts(guard, Depth::Int32, padded, start);
  const Elements weights(guard, depth, padded * ((taps + 3) / 4 * 4), [&](Index i) {
    return weight(i / 4 % padded, i / 4 / padded * 4 + i % 4) * one;
  });
  const Elements out(guard, depth, padded * channels + kGroup);
  table.image->resample_row({in.data(), channels, starts.data<int32_t>(), weights.data(),
                             padded * 4, taps, out.data(), count, form});

  const auto expected = [&](Index i) {
    double sum = 0;
    for (Index t = 0; t < taps; ++t)
      sum += weight(i / channels, t) * in[start(i / channels) + t * channels + i % channels];
    return fixed_point ? std::floor(sum + 0.5) : sum;
  };
  EXPECT_TRUE(out.are(expected, 0, count * channels));
}

TEST_P(Kernels, resample_row_WeighsNeighboursFromEachStart) {
  for (Index channels = 1; channels <= 4; ++channels) {
    for (const Index taps : {1, 2, 4, 5, 11}) {
      for (const Index count : {1, 16, 37}) {
        for (int form = 0; form < 3; ++form)
          check_resampling(table(), guard(), channels, taps, count,
                           static_cast<ResampleRow::Form>(form));
      }
    }
  }
}

TEST_P(Kernels, trace_line_DividesByTheThirdCoordinate) {
  for (const Index count : kCounts) {
    for (const float slope : {0.0F, 0.125F}) {
      const Elements xs(guard(), Depth::Float32, count);
      const Elements ys(guard(), Depth::Float32, count);
      table().image->trace_line(
          {{3, -5, 1}, {0.5F, 2, slope}, xs.data<float>(), ys.data<float>(), count});
      const auto along = [&](double origin, double step) {
        return [=](Index i) {
          return (origin + step * static_cast<double>(i)) / (1 + slope * static_cast<float>(i));
        };
      };
      EXPECT_TRUE(xs.are(along(3, 0.5)));
      EXPECT_TRUE(ys.are(along(-5, 2)));
    }
  }
}

/// -1 stands for the constant.
Index folded(Index place, Index size, Outside outside) {
  if (outside == Outside::Constant) return place >= 0 && place < size ? place : -1;
  if (outside == Outside::Replicate || size == 1) return std::clamp<Index>(place, 0, size - 1);
  const Index repeated = outside == Outside::Reflect ? 1 : 0;
  while (place < 0 || place >= size)
    place = place < 0 ? -place - repeated : 2 * (size - 1) + repeated - place;
  return place;
}

double weight_at(double distance, Index taps) {
  const double d = std::abs(distance);
  if (taps < 4) return taps == 1 ? 1 : 1 - d;
  return d < 1 ? 1.25 * d * d * d - 2.25 * d * d + 1 : -0.75 * d * d * d + 3.75 * d * d - 6 * d + 3;
}

double sampled(const SamplePixels& task, const Elements& image, Index i, Index channel) {
  const auto first = [&](float place) {
    return task.taps == 1 ? std::llrint(place)
                          : std::llrint(std::floor(place)) - (task.taps / 2 - 1);
  };
  double sum = 0;
  for (Index y = first(task.ys[i]); y < first(task.ys[i]) + task.taps; ++y) {
    for (Index x = first(task.xs[i]); x < first(task.xs[i]) + task.taps; ++x) {
      const Index row = folded(y, task.height, task.outside);
      const Index column = folded(x, task.width, task.outside);
      const double value = row < 0 || column < 0
                               ? task.constant[channel]
                               : image[(row * task.width + column) * task.channels + channel];
      sum += value * weight_at(static_cast<double>(x) - task.xs[i], task.taps) *
             weight_at(static_cast<double>(y) - task.ys[i], task.taps);
    }
  }
  return sum;
}

TEST_P(Kernels, sample_pixels_InterpolatesInsideAtTheEdgeAndOutside) {
  // A vector's worth of each, and then one more. Weights at halves are exact.
  constexpr Index kCount = 49;
  constexpr Index kWidth = 9;
  constexpr Index kHeight = 6;
  const auto places = [&](Index size) {
    return Elements(guard(), Depth::Float32, kCount, [&](Index i) {
      const auto halves = [&](Index first, Index length) {
        return static_cast<double>(2 * first + static_cast<Index>(generator_() % (2 * length))) / 2;
      };
      if (i < 16) return halves(1, size - 5);
      return i / 16 == 2 ? halves(-40, 30) : halves(-2, size + 4);
    });
  };
  const Elements xs = places(kWidth);
  const Elements ys = places(kHeight);

  for (const Depth depth : kDepths) {
    for (Index channels = 1; channels <= 4; ++channels) {
      const Elements image = Elements::noise(guard(), depth, kWidth * kHeight * channels);
      const Elements out(guard(), depth, kCount * channels);
      for (Index variant = 0; variant < 12; ++variant) {
        const SamplePixels task{{image.data(), image.data(kWidth * channels) - image.data()},
                                kWidth,
                                kHeight,
                                channels,
                                depth,
                                1 << variant / 4,
                                static_cast<Outside>(variant % 4),
                                {9, 200, 0, 77},
                                xs.data<float>(),
                                ys.data<float>(),
                                out.data(),
                                kCount};
        table().image->sample_pixels(task);

        // A cubic's products have ten bits more than their pixels, which float32 holds for bytes.
        const double rounding = depth == Depth::Float32 ? 0x1p15 * kRounding : 1;
        EXPECT_TRUE(
            out.are([&](Index i) { return sampled(task, image, i / channels, i % channels); },
                    task.taps == 4 && depth != Depth::UInt8 ? rounding : 0))
            << channels << " channels, variant " << variant;
      }
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
