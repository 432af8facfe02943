#include <bit>

#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

constexpr Index kOrigin = 5;

/// Positions that advance by `step`, and wrap. Steps up to 1, up to 2 and beyond are each read in
/// their own way.
std::vector<int32_t> positions_of(Index taps, Index count, double step, Index extent) {
  std::vector<int32_t> positions;
  for (Index t = 0; t < taps; ++t) {
    for (Index i = 0; i < count; ++i) {
      const auto place = static_cast<Index>(step * static_cast<double>(i));
      positions.push_back(static_cast<int32_t>(kOrigin + (place + t) % extent));
    }
  }
  return positions;
}

Matrix::Elements transposed(const Matrix& matrix) {
  return [&](Index i, Index j) { return matrix(j, i); };
}

TEST_P(Kernels, blend_rows_SumsWeightedRows) {
  constexpr Index kCount = 3;
  constexpr Index kExtent = 6;
  for (const Index taps : {1, 2, 5}) {
    for (const Index breadth : kWidths) {
      const Matrix in = random(kExtent, breadth);
      const Matrix weights = random(taps, kCount);
      const Matrix out = blank(kCount, breadth);
      const auto positions = positions_of(taps, kCount, 2.5, kExtent);
      table().blend_rows({in.in(),
                          out.out(),
                          {positions.data(), kCount},
                          weights.in(),
                          taps,
                          kCount,
                          breadth,
                          kOrigin,
                          kExtent});
      ASSERT_TRUE(matches(out, [&](Index i, Index j) {
        ExpectedSum sum;
        for (Index t = 0; t < taps; ++t)
          sum.add(double{weights(t, i)} * in(positions[t * kCount + i] - kOrigin, j));
        return sum.result();
      }));
    }
  }
}

TEST_P(Kernels, blend_columns_GivesTheBitsOfBlendingTheTranspose) {
  for (const double step : {0.3, 1.0, 1.9, 7.0}) {
    for (const Index count : kWidths) {
      for (const Index extent : {3, 9, 40}) {
        const Index taps = 1 + count % 3;
        const Index breadth = 1 + count % 7;
        const Matrix in = random(breadth, extent);
        const Matrix weights = random(taps, count);
        const Matrix out = blank(breadth, count);
        const auto positions = positions_of(taps, count, step, extent);
        Blend<float> args{in.in(),      out.out(), {positions.data(), count},
                          weights.in(), taps,      count,
                          breadth,      kOrigin,   extent};
        table().blend_columns(args);

        const Matrix rows = filled(extent, breadth, transposed(in));
        const Matrix blended = blank(count, breadth);
        args.in = rows.in();
        args.out = blended.out();
        table().blend_rows(args);
        ASSERT_TRUE(same_bits(out, filled(breadth, count, transposed(blended))));
      }
    }
  }
}

TEST_P(Kernels, blend_rows_AndColumnsLeaveOutTermsOfNoWeight) {
  const Matrix in = row_of({kNan, 3, kInfinity});
  const Matrix weights = row_of({0, 2, 0});
  const int32_t positions[] = {0, 1, 2};
  for (const auto kernel : {table().blend_rows, table().blend_columns}) {
    const Matrix out = blank(1, 1);
    kernel({{in.data(), 1}, out.out(), {positions, 1}, {weights.data(), 1}, 3, 1, 1, 0, 3});
    EXPECT_EQ(out[0], 6);
  }
}

TEST_P(Kernels, blend_rows_AndColumnsMoveAnyBitsWithoutWeights) {
  const Matrix in = row_of({-0.0F, std::bit_cast<float>(0x7f800001U), 1e-42F});
  const int32_t positions[] = {2, 1, 0};
  for (const auto kernel : {table().blend_rows, table().blend_columns}) {
    const Matrix out = blank(1, 3);
    kernel({{in.data(), 1}, {out.data(), 1}, {positions, 3}, {}, 1, 3, 1, 0, 3});
    EXPECT_TRUE(same_bits(out, row_of({in[2], in[1], in[0]})));
  }
}

}  // namespace
}  // namespace redshank::kernels
