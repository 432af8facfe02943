#include <algorithm>
#include <cmath>

#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

/// The roundings in a sum of `count` terms of one sign, taken at least four at a time.
double roundings_in_sum(Index count) { return 4 + static_cast<double>(count) / 4; }

testing::AssertionResult is_normalized(const Matrix& out, const Matrix& in, const Normalize& args) {
  const auto count = static_cast<double>(in.columns);
  return matches(out, [&](Index r, Index c) {
    double mean = 0;
    double size = 0;
    double variance = 0;
    for (Index i = 0; i < in.columns && args.centre; ++i) {
      mean += in(r, i) / count;
      size += std::abs(in(r, i)) / count;
    }
    for (Index i = 0; i < in.columns; ++i)
      variance += (in(r, i) - mean) * (in(r, i) - mean) / count;

    const double factor =
        (args.scale != nullptr ? args.scale[c] : 1) / std::sqrt(variance + args.epsilon);
    const double y = (in(r, c) - mean) * factor + (args.bias != nullptr ? args.bias[c] : 0);
    const double error =
        (roundings_in_sum(in.columns) + 2) * (size + std::abs(in(r, c) - mean)) * std::abs(factor);
    return Expected{y, kRounding * (error + std::abs(y))};
  });
}

TEST_P(Kernels, normalize_RescalesRowsWithAndWithoutEachParameter) {
  for (const Index columns : kWidths) {
    const Matrix in = random(3, columns, -1, 3);
    const Matrix scale = random(1, columns);
    const Matrix bias = random(1, columns);
    for (unsigned form = 0; form < 8; ++form) {
      const Matrix out = blank(in.rows, columns, 1);
      Normalize args{.in = in.in(),
                     .out = out.out(),
                     .rows = in.rows,
                     .columns = columns,
                     .scale = (form & 1U) != 0 ? scale.data() : nullptr,
                     .bias = (form & 2U) != 0 ? bias.data() : nullptr,
                     .epsilon = 0.01F,
                     .centre = (form & 4U) != 0};
      table().normalize(args);
      ASSERT_TRUE(is_normalized(out, in, args)) << "form " << form;

      const Matrix singly = copy_of(in);
      for (Index r = 0; r < in.rows; ++r) {
        table().normalize({singly.in(r), singly.out(r), 1, columns, args.scale, args.bias,
                           args.epsilon, args.centre});
      }
      ASSERT_TRUE(same_bits(singly, out));
    }
  }
}

TEST_P(Kernels, normalize_SurvivesALargeMeanAndKeepsNanToItsRow) {
  const Matrix in = random(4, 67, 9999, 10001);
  in(1, 66) = kNan;
  in(2, 0) = kInfinity;
  const Matrix out = blank(in.rows, in.columns);
  const Normalize args{
      .in = in.in(), .out = out.out(), .rows = in.rows, .columns = in.columns, .epsilon = 1e-5F};
  table().normalize(args);
  EXPECT_TRUE(is_normalized(out, in, args));
}

/// exp(x) for x <= 0. Rounding x moves it by as many roundings as x is large.
Expected expected_exp(double x) {
  const double e = std::exp(x);
  return {e, (e > 0 ? e * (4 - 3 * x) * kRounding : 0) + 2 * std::numeric_limits<float>::min()};
}

testing::AssertionResult is_softmax(const Matrix& out, const Matrix& in, bool logarithm) {
  return matches(out, [&](Index r, Index c) {
    const double largest = *std::max_element(&in(r, 0), &in(r, in.columns));
    double sum = 0;
    for (Index i = 0; i < in.columns; ++i) sum += std::exp(in(r, i) - largest);

    const double shifted = in(r, c) - largest;
    const double error = (roundings_in_sum(in.columns) + 6) * kRounding;  // of the sum, relatively
    if (logarithm)
      return Expected{shifted - std::log(sum), error + 6 * kRounding * (std::log(sum) - shifted)};
    const Expected e = expected_exp(shifted);
    return Expected{e.value / sum, e.tolerance + error * e.value / sum};
  });
}

TEST_P(Kernels, softmax_NormalisesRowsOfEveryLengthAndRange) {
  for (const Index columns : kWidths) {
    for (const auto& [low, high] : {std::pair{-1.0F, 1.0F}, {-1020.0F, -1000.0F}, {0.0F, 300.0F}}) {
      const Matrix in = random(3, columns, low, high);
      for (const bool logarithm : {false, true}) {
        const Matrix out = blank(in.rows, columns, 1);
        table().softmax({in.in(), out.out(), in.rows, columns, logarithm});
        ASSERT_TRUE(is_softmax(out, in, logarithm));

        const Matrix singly = copy_of(in);
        for (Index r = 0; r < in.rows; ++r)
          table().softmax({singly.in(r), singly.out(r), 1, columns, logarithm});
        ASSERT_TRUE(same_bits(singly, out));
      }
    }
  }
}

TEST_P(Kernels, softmax_GivesMaskedElementsNothingAndKeepsNanToItsRow) {
  const Matrix in = random(5, 37);
  in(0, 3) = -kInfinity;
  in(0, 36) = std::numeric_limits<float>::lowest();
  in(1, 35) = kNan;
  in(2, 0) = kInfinity;
  std::fill_n(&in(3, 0), in.columns, -kInfinity);

  const Matrix out = blank(in.rows, in.columns);
  for (const bool logarithm : {true, false}) {
    table().softmax({in.in(), out.out(), in.rows, in.columns, logarithm});
    EXPECT_TRUE(is_softmax(out, in, logarithm));
  }
  EXPECT_EQ(out(0, 3), 0);
  EXPECT_EQ(out(0, 36), 0);
}

/// Checks one call, from the scores and the state (maxima, sums and decays, in rows) on each side.
void expect_block(const Matrix& logits, const Matrix& before, const Matrix& scores,
                  const Matrix& after) {
  EXPECT_TRUE(matches(
      scores, [&](Index r, Index c) { return expected_exp(double{logits(r, c)} - after(0, r)); }));
  EXPECT_TRUE(matches(after, [&](Index field, Index r) {
    const double largest =
        std::max(before(0, r), *std::max_element(&logits(r, 0), &logits(r, logits.columns)));
    if (field == 0) return Expected{largest};
    if (field == 2) return expected_exp(before(0, r) - largest);

    ExpectedSum sum;
    sum.add(double{before(1, r)} * after(2, r));
    for (Index c = 0; c < scores.columns; ++c) sum.add(scores(r, c));
    return sum.result();
  }));
}

TEST_P(Kernels, softmax_block_CarriesItsStateFromBlockToBlock) {
  constexpr float kScale = 0.25F;  // exact, so that a fused multiply-add changes nothing
  for (const Index rows : {1, 5, 11}) {
    for (const Index columns : kWidths) {
      const Matrix state = filled(3, rows, [](Index field, Index) {
        return field == 0 ? std::numeric_limits<float>::lowest() : 0;
      });
      for (const bool biased : {true, false, true}) {
        const Matrix scores = random(rows, columns, -20, 20);
        const Matrix bias = random(rows, columns, -1, 1, 1);
        std::fill_n(&bias(rows - 1, 0), columns, -kInfinity);
        const Matrix logits = filled(rows, columns, [&](Index r, Index c) {
          return kScale * scores(r, c) + (biased ? bias(r, c) : 0);
        });
        const Matrix before = copy_of(state);

        table().softmax_block({.scores = scores.out(),
                               .rows = rows,
                               .columns = columns,
                               .scale = kScale,
                               .bias = biased ? bias.in() : Rows<const float>{},
                               .maxima = &state(0, 0),
                               .sums = &state(1, 0),
                               .decays = &state(2, 0)});
        expect_block(logits, before, scores, state);
        if (HasFailure()) return;
      }
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
