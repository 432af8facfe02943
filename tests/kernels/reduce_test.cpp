#include <algorithm>
#include <cmath>

#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

constexpr Reduction kReductions[] = {Reduction::Sum, Reduction::Max, Reduction::Min};

Expected expected_reduction(Reduction reduction, float scale, Index count,
                            const std::function<float(Index)>& element) {
  ExpectedSum sum;
  double extreme = reduction == Reduction::Max ? -kInfinity : kInfinity;
  for (Index i = 0; i < count; ++i) {
    const double x = element(i);
    sum.add(x * scale);
    if (std::isnan(x) || (reduction == Reduction::Max ? x > extreme : x < extreme)) extreme = x;
  }
  return reduction == Reduction::Sum ? sum.result() : Expected{extreme * scale};
}

TEST_P(Kernels, reduce_rows_ReducesRowsOfEveryLengthInAnyWindow) {
  std::vector<Index> lengths(std::begin(kWidths), std::end(kWidths));
  lengths.insert(lengths.end(), {0, 4096, 9001});
  for (const Index columns : lengths) {
    // Neither all-negative nor all-positive rows may see the zeros of a partial vector.
    for (const float low : {-2.0F, 1.0F}) {
      const Matrix in = random(5, columns, low, low + 1);
      for (const Reduction reduction : kReductions) {
        const Matrix out = blank(1, in.rows);
        table().reduce_rows({reduction, in.in(), in.rows, columns, out.data(), 0.3F});
        ASSERT_TRUE(matches(out,
                            [&](Index, Index r) {
                              return expected_reduction(reduction, 0.3F, columns,
                                                        [&](Index c) { return in(r, c); });
                            }))
            << columns << " columns";

        const Matrix singly = blank(1, in.rows);
        for (Index r = 0; r < in.rows; ++r)
          table().reduce_rows({reduction, in.in(r), 1, columns, &singly[r], 0.3F});
        ASSERT_TRUE(same_bits(singly, out));
      }
    }
  }
}

TEST_P(Kernels, reduce_rows_FindsNanAndInfinityInEveryPlace) {
  for (const float special : {kNan, kInfinity, -kInfinity}) {
    const Matrix in = filled(75, 75, [&](Index r, Index c) { return r == c ? special : 1; });
    for (const Reduction reduction : kReductions) {
      const Matrix out = blank(1, in.rows);
      table().reduce_rows({reduction, in.in(), in.rows, in.columns, out.data()});
      EXPECT_TRUE(matches(out, [&](Index, Index r) {
        return expected_reduction(reduction, 1, in.columns, [&](Index c) { return in(r, c); });
      }));
    }
  }
}

TEST_P(Kernels, reduce_rows_LosesLittleOverALongRow) {
  // One running total would drift by thousands of roundings.
  const Matrix in = filled(1, 1 << 20, [](Index, Index) { return 0.1F; });
  float mean = 0;
  table().reduce_rows({Reduction::Sum, in.in(), 1, in.columns, &mean, 0x1p-20F});
  EXPECT_NEAR(mean, 0.1F, 0.1 * 256 * kRounding);
}

TEST_P(Kernels, reduce_box_ReducesBoxesOfEverySizeInAnyWindow) {
  struct Box {
    Index depth, height, width;
  };
  for (const Box box : {Box{1, 1, 1}, {1, 3, 3}, {2, 3, 2}, {1, 1, 300}, {1, 0, 3}}) {
    const Index count = box.depth * box.height * box.width;
    for (const Index channels : kWidths) {
      // Every other pixel is outside the box.
      const Matrix in = random(count, channels, -2, 0.1F, channels + 1);
      for (const Reduction reduction : kReductions) {
        const auto reduce = [&](const Matrix& out, Index first, Index width) {
          table().reduce_box(
              {.reduction = reduction,
               .in = &in(0, first),
               .extents = {box.depth, box.height, box.width},
               .steps = {box.height * box.width * in.stride, box.width * in.stride, in.stride},
               .out = &out[first],
               .channels = width,
               .scale = 0.3F});
        };
        const Matrix out = blank(1, channels);
        reduce(out, 0, channels);
        ASSERT_TRUE(matches(out,
                            [&](Index, Index c) {
                              return expected_reduction(reduction, 0.3F, count,
                                                        [&](Index p) { return in(p, c); });
                            }))
            << count << " pixels";

        const Matrix singly = blank(1, channels);
        for (Index c = 0; c < channels; ++c) reduce(singly, c, 1);
        ASSERT_TRUE(same_bits(singly, out));
      }
    }
  }
}

TEST_P(Kernels, reduce_box_FindsNanAndInfinityInEveryPlace) {
  for (const float special : {kNan, kInfinity, -kInfinity}) {
    const Matrix in = filled(9, 45, [&](Index p, Index c) { return p == c % 10 ? special : 1; });
    for (const Reduction reduction : kReductions) {
      const Matrix out = blank(1, in.columns);
      table().reduce_box(
          {reduction, in.data(), {1, 3, 3}, {0, 3 * in.stride, in.stride}, out.data(), in.columns});
      EXPECT_TRUE(matches(out, [&](Index, Index c) {
        return expected_reduction(reduction, 1, in.rows, [&](Index p) { return in(p, c); });
      }));
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
