#include "kernels/rounded.h"

#include <array>
#include <bit>

#include "base/index.h"
#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

/// The nearest bfloat16, or the even one of two.
float rounded(float x) {
  const auto bits = std::bit_cast<uint32_t>(x);
  return std::bit_cast<float>((bits + 0x7fffU + (bits >> 16U & 1U)) & 0xffff0000U);
}

class RoundedPanels {
 public:
  RoundedPanels(const Table& table, Guard guard, const Matrix& b)
      : width_(table.panel_width),
        stride_(b.rows * width_),
        memory_(guard, 1, 2 * b.rows * round_up(b.columns, width_), 0) {
    table.rounded->rounded_pack({.source = b.data(),
                                 .depth = b.rows,
                                 .columns = b.columns,
                                 .depth_stride = b.stride,
                                 .column_stride = 1,
                                 .panels = memory_.data(),
                                 .panel_stride = stride_});
  }

  [[nodiscard]] float operator()(Index k, Index n) const {
    const Index place = n / width_ * stride_ + (k / 2 * width_ + n % width_) * 2 + k % 2;
    const uint32_t half = reinterpret_cast<const uint16_t*>(memory_.data())[place];
    return std::bit_cast<float>(half << 16U);
  }

  [[nodiscard]] Gemm product(Gemm args) const {
    args.b = memory_.data();
    args.panel_stride = stride_;
    return args;
  }

 private:
  Index width_;
  Index stride_;
  GuardedRows memory_;
};

TEST_P(Kernels, rounded_pack_PairsRowsAndRoundsToNearestEven) {
  if (table().rounded == nullptr) GTEST_SKIP() << "It cannot multiply bfloat16.";
  for (const Index columns : kWidths) {
    const Matrix b = random(34, columns);
    b(0, 0) = 0x1.01p0F;
    b(1, 0) = 0x1.03p0F;
    const RoundedPanels panels(table(), guard(), b);
    for (Index n = 0; n < round_up(columns, table().panel_width); ++n) {
      for (Index k = 0; k < b.rows; ++k)
        ASSERT_EQ(panels(k, n), n < columns ? rounded(b(k, n)) : 0);
    }
  }
}

TEST_P(Kernels, rounded_gemm_SumsRoundedProductsThroughEveryEpilogue) {
  if (table().rounded == nullptr) GTEST_SKIP() << "It cannot multiply bfloat16.";
  for (const auto& [rows, columns, depth] :
       {std::array<Index, 3>{1, 67, 64}, {9, 5, 32}, {17, 33, 96}, {35, 17, 32}, {3, 9, 544}}) {
    const Matrix a = random(rows, depth);
    const Matrix b = random(depth, columns);
    const Matrix bias = random(1, columns);
    const Matrix residual = random(rows, columns);
    const RoundedPanels panels(table(), guard(), b);

    for (const Epilogue& epilogue : epilogues(bias, residual)) {
      const Matrix c = blank(rows, columns);
      table().rounded->rounded_gemm(panels.product({.rows = rows,
                                                    .columns = columns,
                                                    .depth = depth,
                                                    .a = a.in(),
                                                    .c = c.out(),
                                                    .epilogue = epilogue}));
      EXPECT_TRUE(matches(c, [&](Index r, Index n) {
        ExpectedSum sum;
        for (Index k = 0; k < a.columns; ++k) sum.add(double{rounded(a(r, k))} * rounded(b(k, n)));
        return expected_epilogue(epilogue, sum, r, n);
      }));
    }
  }
}

TEST_P(Kernels, rounded_gemm_GivesTheSameBitsForAnyWindowAndThroughTaps) {
  if (table().rounded == nullptr) GTEST_SKIP() << "It cannot multiply bfloat16.";
  constexpr Index kRows = 37;
  constexpr Index kColumns = 35;
  constexpr Index kTaps = 7;
  constexpr Index kDepth = 96;
  const Matrix a = random(kRows, kTaps * kDepth);
  const RoundedPanels panels(table(), guard(), random(a.columns, kColumns));

  const Matrix by_rows = blank(kRows, kColumns);
  std::vector<const float*> starts(kTaps * kRows);
  for (Index r = 0; r < kRows; ++r) {
    table().rounded->rounded_gemm(panels.product(
        {.rows = 1, .columns = kColumns, .depth = a.columns, .a = a.in(r), .c = by_rows.out(r)}));
    for (Index tap = 0; tap < kTaps; ++tap) starts[tap * kRows + r] = &a(r, tap * kDepth);
  }

  const Matrix by_taps = blank(kRows, kColumns);
  table().rounded->rounded_gemm(panels.product({.rows = kRows,
                                                .columns = kColumns,
                                                .depth = kDepth,
                                                .row_starts = starts.data(),
                                                .taps = kTaps,
                                                .c = by_taps.out()}));
  EXPECT_TRUE(same_bits(by_rows, by_taps));
}

}  // namespace
}  // namespace redshank::kernels
