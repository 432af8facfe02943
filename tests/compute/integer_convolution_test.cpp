#include "compute/integer_convolution.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/buffer.h"
#include "compute/weight_store.h"

namespace redshank::compute {
namespace {

/// The depthwise and Winograd forms need a panel's worth of channels.
constexpr Index kWidestPanel = 32;

/// How codes are drawn, by their values.
enum class Draw { Least, Most, Extremes, Uniform, Small };

struct Codes {
  Codes(Index count, bool signed_codes, Draw draw, std::mt19937& generator)
      : is_signed(signed_codes), bytes(count) {
    for (std::uint8_t& byte : bytes) {
      const std::uint32_t bits = generator();
      const std::uint32_t ranks[] = {0, 255, bits % 2 * 255, bits % 256, 108 + bits % 41};
      byte = static_cast<std::uint8_t>(ranks[static_cast<int>(draw)] - (is_signed ? 128 : 0));
    }
  }

  Index operator[](Index i) const { return is_signed ? bytes[i] - (bytes[i] & 128) * 2 : bytes[i]; }

  bool is_signed;
  std::vector<std::uint8_t> bytes;
};

/// A convolution whose weights are (outputs, taps, channels).
struct Problem {
  ConvolutionShape shape;
  Codes input;
  Codes input_zero_point;
  Codes weights;
  Codes zero_points;

  [[nodiscard]] Index columns() const { return shape.filter.groups * shape.filter.outputs; }
  [[nodiscard]] Index channels() const { return shape.filter.groups * shape.filter.channels; }

  /// The row of the input under a tap of an output row, or -1.
  [[nodiscard]] Index input_row(Index row, Index tap) const {
    Index found = 0;
    Index step = 1;
    for (std::size_t i = 3; i-- > 0;) {
      const WindowAxis& axis = shape.window.axes[i];
      const Index position = axis.position(row % axis.output, tap % axis.taps);
      if (!axis.contains(position)) return -1;
      found += position * step;
      step *= axis.input;
      row /= axis.output;
      tap /= axis.taps;
    }
    return found + row * step;
  }

  [[nodiscard]] std::vector<std::int32_t> expected() const {
    const FilterShape& filter = shape.filter;
    std::vector<std::int32_t> sums(shape.output_rows() * columns());
    for (Index row = 0; row < shape.output_rows(); ++row) {
      for (Index tap = 0; tap < filter.tap_count(); ++tap) {
        const Index pixel = input_row(row, tap);
        for (Index n = 0; n < columns() && pixel >= 0; ++n) {
          const Index x = pixel * channels() + n / filter.outputs * filter.channels;
          const Index w = (n * filter.tap_count() + tap) * filter.channels;
          Index sum = sums[row * columns() + n];
          for (Index c = 0; c < filter.channels; ++c)
            sum += (input[x + c] - input_zero_point[0]) * (weights[w + c] - zero_points[n]);
          sums[row * columns() + n] = static_cast<std::int32_t>(sum);
        }
      }
    }
    return sums;
  }

  [[nodiscard]] IntegerFilter pack(WeightStore& store, Crew& crew) const {
    const FilterShape& filter = shape.filter;
    const Index line = filter.taps[2] * filter.channels;
    const Index depth = filter.tap_count() * filter.channels;
    IntegerWeights source{
        filter,
        {0, filter.outputs * depth, depth, 1, {filter.taps[1] * line, line, filter.channels}},
        weights.bytes.data(),
        weights.is_signed};
    for (Index n = 0; n < columns(); ++n)
      source.zero_points.push_back(static_cast<std::int32_t>(zero_points[n]));
    // Winograd is tested also on the processors where it would not be chosen.
    const bool wants_winograd = fits_winograd(shape) && filter.channels >= kWidestPanel;
    return pack_integer_filter(source, wants_winograd, "w", store, crew);
  }

  [[nodiscard]] std::vector<std::int32_t> run(const IntegerFilter& filter, Crew& crew) const {
    const IntegerConvolution convolution(shape, filter, input.is_signed, crew.size());
    const Buffer scratch(convolution.scratch_bytes());
    std::vector<std::int32_t> sums(shape.output_rows() * columns());
    const IntegerImage image{
        {input.bytes.data(), channels()}, input.is_signed, input_zero_point.bytes[0]};
    convolution({image, filter, {.out = {sums.data(), columns()}}, scratch.data()}, {}, crew);
    return sums;
  }
};

/// An axis with the same padding at both ends.
WindowAxis axis(Index input, Index taps = 1, Index padding = 0, Index stride = 1,
                Index dilation = 1) {
  const Index output = (input + 2 * padding - (taps - 1) * dilation - 1) / stride + 1;
  return {input, output, taps, stride, dilation, padding, padding};
}

ConvolutionShape convolution(Index batch, Window window, Index channels, Index outputs,
                             Index groups = 1) {
  return {batch,
          window,
          {groups,
           outputs,
           channels,
           {window.depth().taps, window.height().taps, window.width().taps}}};
}

class IntegerConvolutions : public testing::Test {
 protected:
  Problem draw(const ConvolutionShape& shape, int signs, Draw input, Draw weights, Draw zeros) {
    const FilterShape& filter = shape.filter;
    const Index columns = filter.groups * filter.outputs;
    const bool x_signed = (signs & 1) != 0;
    const bool w_signed = (signs & 2) != 0;
    return {shape,
            {shape.batch * shape.window.input_pixels() * filter.groups * filter.channels, x_signed,
             input, generator_},
            {1, x_signed, zeros, generator_},
            {columns * filter.tap_count() * filter.channels, w_signed, weights, generator_},
            {columns, w_signed, zeros, generator_}};
  }

  static void check(const Problem& problem, IntegerForm form) {
    const std::vector<std::int32_t> expected = problem.expected();
    for (const int threads : {1, 3}) {
      Crew crew(threads);
      WeightStore store;
      const IntegerFilter filter = problem.pack(store, crew);
      EXPECT_EQ(filter.form, form);
      EXPECT_TRUE(problem.run(filter, crew) == expected) << "on " << threads << " thread(s)";
    }
  }

  void check(const ConvolutionShape& shape, IntegerForm form) {
    constexpr Draw kDraws[][3] = {{Draw::Most, Draw::Least, Draw::Least},
                                  {Draw::Most, Draw::Most, Draw::Least},
                                  {Draw::Least, Draw::Least, Draw::Most},
                                  {Draw::Extremes, Draw::Extremes, Draw::Extremes},
                                  {Draw::Uniform, Draw::Uniform, Draw::Uniform},
                                  {Draw::Extremes, Draw::Small, Draw::Small}};
    for (int signs = 0; signs < 4; ++signs) {
      for (const auto& [input, weights, zeros] : kDraws) {
        SCOPED_TRACE(testing::Message()
                     << "signs " << signs << ", weights " << static_cast<int>(weights));
        check(draw(shape, signs, input, weights, zeros), form);
      }
    }

    // Weights without zero points need no sums of rows.
    Problem symmetric = draw(shape, 2, Draw::Uniform, Draw::Uniform, Draw::Uniform);
    std::ranges::fill(symmetric.zero_points.bytes, 0);
    check(symmetric, form);
  }

  std::mt19937 generator_;
};

TEST_F(IntegerConvolutions, MultiplyMatricesExactly) {
  for (const auto [rows, depth, columns] : {std::array<Index, 3>{1, 1, 1},
                                            {1, 259, 150},
                                            {3, 0, 5},
                                            {9, 64, 400},
                                            {400, 12, 24},
                                            {161, 37, 100}}) {
    SCOPED_TRACE(testing::Message() << rows << 'x' << depth << 'x' << columns);
    check(convolution(rows, {}, depth, columns), IntegerForm::Direct);
  }
}

TEST_F(IntegerConvolutions, WrapSumsThatExceed32Bits) {
  check(convolution(2, {}, 70'001, 2), IntegerForm::Direct);
}

TEST_F(IntegerConvolutions, GatherAnyWindow) {
  check(convolution(2, {{{{}, axis(21, 7, 3, 2), axis(19, 7, 3, 2)}}}, 3, 20), IntegerForm::Direct);
  check(convolution(1, {{{{}, axis(7, 1, 0, 2), axis(7, 1, 0, 2)}}}, 40, 70), IntegerForm::Direct);
  check(convolution(1, {{{{}, {}, axis(300, 3, 9, 1, 4)}}}, 5, 9), IntegerForm::Direct);
  check(convolution(2, {{axis(4, 2, 1), axis(5, 3, 1, 2), axis(2, 3, 2)}}, 6, 4),
        IntegerForm::Direct);
}

TEST_F(IntegerConvolutions, KeepGroupsApart) {
  const Window window{{{{}, axis(5, 3, 1), axis(6, 3, 1)}}};
  check(convolution(1, window, 5, 19, 3), IntegerForm::Direct);
  check(convolution(1, window, 4, 4, 10), IntegerForm::Direct);
  check(convolution(1, window, 1, 2, 24), IntegerForm::Direct);
  check(convolution(1, window, 1, 1, 7), IntegerForm::Direct);
  check(convolution(50, {}, 8, 20, 2), IntegerForm::Direct);
}

TEST_F(IntegerConvolutions, FilterEachChannelAlone) {
  check(convolution(2, {{{{}, axis(13, 3, 1), axis(15, 3, 1)}}}, 1, 1, 37), IntegerForm::Depthwise);
  check(convolution(1, {{{{}, axis(9, 5, 2, 2), axis(7, 2, 2, 1, 2)}}}, 1, 1, 200),
        IntegerForm::Depthwise);
}

TEST_F(IntegerConvolutions, ListPixelsForBlocksThatWholeTilesLengthen) {
  // In tiles of 6, 7 or 9 rows, one of the two blocks has more than half of these 256 pixels.
  check(convolution(1, {{{{}, axis(16, 3, 1), axis(16, 3, 1)}}}, 1, 1, kWidestPanel),
        IntegerForm::Depthwise);
}

TEST_F(IntegerConvolutions, AreExactByWinograd) {
  check(convolution(2, {{{{}, axis(11, 3, 1), axis(9, 3, 0)}}}, 36, 19), IntegerForm::Winograd);
  check(convolution(1, {{{{}, axis(5, 3, 1), axis(29, 3, 2)}}}, 32, 16), IntegerForm::Winograd);
}

TEST_F(IntegerConvolutions, LeaveWinogradWhereSumsCouldBeTooLargeForIt) {
  // 255 * 255 * 9 * 56 is just under the limit.
  const Window window{{{{}, axis(12, 3, 1), axis(16, 3, 1)}}};
  for (const auto& [codes, zeros] :
       {std::pair{Draw::Most, Draw::Least}, {Draw::Least, Draw::Most}}) {
    check(draw(convolution(1, window, 56, 16), 0, codes, codes, zeros), IntegerForm::Winograd);
    check(draw(convolution(1, window, 60, 16), 0, codes, codes, zeros), IntegerForm::Direct);
  }
}

TEST_F(IntegerConvolutions, FindPackedWeightsInTheStore) {
  const Window window{{{{}, axis(12, 3, 1), axis(16, 3, 1)}}};
  for (const ConvolutionShape& shape :
       {convolution(3, {}, 50, 40), convolution(1, window, 1, 1, 32),
        convolution(1, window, 32, 16)}) {
    Problem problem = draw(shape, 2, Draw::Uniform, Draw::Uniform, Draw::Uniform);
    const std::vector<std::int32_t> expected = problem.expected();
    Crew crew;
    WeightStore first;
    EXPECT_TRUE(problem.run(problem.pack(first, crew), crew) == expected);

    WeightStore second;
    second.preload(first.entries(), nullptr);
    std::ranges::fill(problem.weights.bytes, 0);
    EXPECT_TRUE(problem.run(problem.pack(second, crew), crew) == expected);
    EXPECT_EQ(second.fill_count(), 0);
  }
}

}  // namespace
}  // namespace redshank::compute
