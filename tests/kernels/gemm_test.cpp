#include <bit>
#include <cstring>

#include "base/index.h"
#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

/// The bits of a normal number or zero, cut to fit `type`.
std::uint32_t narrow(float value, WeightType type) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (type == WeightType::Float32 || value == 0) return bits;
  if (type == WeightType::BFloat16) return bits >> 16U;
  return (bits >> 16U & 0x8000U) |
         (std::bit_cast<std::uint32_t>(std::abs(value) * 0x1p-112F) >> 13U);
}

/// A matrix packed as Gemm's contract says, with a gap between panels.
class Panels {
 public:
  Panels(Guard guard, Index width, const Matrix& b, WeightType type = WeightType::Float32)
      : width_(width),
        type_(type),
        size_(type == WeightType::Float32 ? 4 : 2),
        stride_((b.rows + 1) * width),
        memory_(guard, ceil_div(b.columns, width), b.rows * width * size_, stride_ * size_) {
    for (Index k = 0; k < b.rows; ++k) {
      for (Index n = 0; n < round_up(b.columns, width); ++n) {
        const std::uint32_t bits = narrow(n < b.columns ? b(k, n) : 0, type);
        std::memcpy(at(k, n), &bits, size_);
      }
    }
  }

  /// `gemm`, with the panels from (k, n) on as its b.
  [[nodiscard]] Gemm in(Gemm gemm, Index k = 0, Index n = 0) const {
    gemm.b = at(k, n);
    gemm.panel_stride = stride_;
    gemm.b_type = type_;
    return gemm;
  }

 private:
  [[nodiscard]] std::byte* at(Index k, Index n) const {
    return memory_.data() + (n / width_ * stride_ + k * width_ + n % width_) * size_;
  }

  Index width_;
  WeightType type_;
  Index size_;
  Index stride_;
  GuardedRows memory_;
};

Gemm product(const Matrix& a, const Matrix& c, const Epilogue& epilogue = {}) {
  return {.rows = c.rows,
          .columns = c.columns,
          .depth = a.columns,
          .a = a.in(),
          .c = c.out(),
          .epilogue = epilogue};
}

testing::AssertionResult is_product(const Matrix& c, const Matrix& a, const Matrix& b,
                                    const Epilogue& epilogue = {}) {
  return matches(c, [&](Index r, Index n) {
    ExpectedSum sum;
    for (Index k = 0; k < a.columns; ++k) sum.add(double{a(r, k)} * b(k, n));
    return expected_epilogue(epilogue, sum, r, n);
  });
}

TEST_P(Kernels, gemm_MultipliesMatricesOfEverySize) {
  for (const Index depth : {0, 1, 4, 11}) {
    for (const Index columns : kWidths) {
      const Matrix b = random(depth, columns);
      const Panels panels(guard(), table().panel_width, b);
      for (const Index rows : {0, 1, 2, 3, 4, 5, 6, 7, 13}) {
        const Matrix a = random(rows, depth);
        const Matrix c = blank(rows, columns);
        table().gemm(panels.in(product(a, c)));
        ASSERT_TRUE(is_product(c, a, b)) << "depth " << depth;
      }
    }
  }
}

TEST_P(Kernels, gemm_AppliesEachEpilogue) {
  for (const Index rows : {1, 2, 3, 13}) {
    for (const Index columns : {5, 16, 77}) {
      const Matrix a = random(rows, 9);
      const Matrix b = random(9, columns);
      const Matrix bias = random(1, columns);
      const Matrix residual = random(rows, columns, -1, 1, 5);
      const Panels panels(guard(), table().panel_width, b);
      for (const Epilogue& epilogue : epilogues(bias, residual)) {
        const Matrix c = blank(rows, columns);
        table().gemm(panels.in(product(a, c, epilogue)));
        ASSERT_TRUE(is_product(c, a, b, epilogue));
      }
    }
  }
}

TEST_P(Kernels, gemm_GivesTheSameBitsFromNarrowWeights) {
  const Matrix b =
      filled(13, 77, [&](Index, Index) { return static_cast<float>(generator_() % 255) / 64 - 2; });
  for (const Index rows : {1, 2, 3, 8, 9, 12, 16, 29}) {
    const Matrix a = random(rows, b.rows);
    const Matrix wide = blank(rows, b.columns);
    table().gemm(Panels(guard(), table().panel_width, b).in(product(a, wide)));

    for (const WeightType type : {WeightType::Float16, WeightType::BFloat16}) {
      const Matrix c = blank(rows, b.columns);
      table().gemm(Panels(guard(), table().panel_width, b, type).in(product(a, c)));
      EXPECT_TRUE(same_bits(c, wide));
    }
  }
}

TEST_P(Kernels, gemm_WidensTheWeightsOfATapThatItsFirstRowsSkip) {
  constexpr Index kRows = 24;
  const Matrix zeros = filled(1, 5, [](Index, Index) { return 0.0F; });
  const Matrix a =
      filled(kRows, 5, [](Index r, Index k) { return r < 16 ? 0 : static_cast<float>(r + k); });
  const Matrix b = filled(5, 64, [](Index k, Index n) { return static_cast<float>(n - k); });

  std::vector<const float*> starts(kRows, zeros.data());
  for (Index r = 16; r < kRows; ++r) starts[r] = &a(r, 0);
  const Matrix c = blank(kRows, b.columns);
  table().gemm(Panels(guard(), table().panel_width, b, WeightType::Float16)
                   .in({.rows = kRows,
                        .columns = c.columns,
                        .depth = b.rows,
                        .row_starts = starts.data(),
                        .padding = zeros.data(),
                        .c = c.out()}));
  EXPECT_TRUE(is_product(c, a, b));
}

TEST_P(Kernels, gemm_GathersRowsFromRuns) {
  constexpr Index kTaps = 3;
  constexpr Index kDepth = 7;
  constexpr Index kOffset = 2;
  const Matrix pixels = random(11, kOffset + kDepth);
  const Matrix b = random(kTaps * kDepth, 70);
  const Panels panels(guard(), table().panel_width, b);
  const auto run = [&](Index r, Index tap) { return &pixels((3 * r + 5 * tap) % pixels.rows, 0); };

  for (const Index rows : {1, 2, 3, 14}) {
    std::vector<const float*> starts(kTaps * rows);
    for (Index i = 0; i < kTaps * rows; ++i) starts[i] = run(i % rows, i / rows);
    const Matrix c = blank(rows, b.columns);
    table().gemm(panels.in({.rows = rows,
                            .columns = c.columns,
                            .depth = kDepth,
                            .row_starts = starts.data(),
                            .row_offset = kOffset,
                            .taps = kTaps,
                            .c = c.out()}));

    const Matrix a = filled(
        rows, b.rows, [&](Index r, Index k) { return run(r, k / kDepth)[kOffset + k % kDepth]; });
    EXPECT_TRUE(is_product(c, a, b));
  }
}

TEST_P(Kernels, gemm_GivesTheSameBitsInAnyWindowAndSliceOfDepth) {
  constexpr Index kCut = 6;
  const Matrix a = random(14, 19);
  const Matrix b = random(19, 150);
  const Matrix bias = random(1, b.columns);
  const Panels panels(guard(), table().panel_width, b);
  const Unary gelu{UnaryKind::Gelu};
  const Matrix whole = blank(a.rows, b.columns);
  table().gemm(panels.in(product(a, whole, {.bias = bias.data(), .activation = gelu})));

  for (const Index height : {1, 2, 3, 5}) {
    for (const Index width : {table().panel_width, 5 * table().panel_width}) {
      const Matrix c = blank(a.rows, b.columns);
      for (Index r = 0; r < c.rows; r += height) {
        for (Index n = 0; n < c.columns; n += width) {
          Gemm gemm{.rows = std::min(height, c.rows - r),
                    .columns = std::min(width, c.columns - n),
                    .depth = kCut,
                    .a = a.in(r),
                    .c = c.out(r, n),
                    .epilogue = {.bias = &bias[n]}};
          table().gemm(panels.in(gemm, 0, n));

          gemm.depth = a.columns - kCut;
          gemm.a = a.in(r, kCut);
          gemm.accumulate = true;
          gemm.epilogue.activation = gelu;
          table().gemm(panels.in(gemm, kCut, n));
        }
      }
      EXPECT_TRUE(same_bits(c, whole)) << height << "x" << width;
    }
  }
}

TEST_P(Kernels, gemm_KeepsNanAndInfinityToTheirRowsAndColumns) {
  const Matrix a = random(7, 5);
  const Matrix b = random(5, 21);
  a(1, 2) = kNan;
  a(4, 0) = kInfinity;
  b(3, 20) = -kInfinity;

  for (const Epilogue& epilogue :
       {Epilogue{}, Epilogue{.activation = {UnaryKind::Clamp, 0, kInfinity}}}) {
    const Matrix c = blank(a.rows, b.columns);
    table().gemm(Panels(guard(), table().panel_width, b).in(product(a, c, epilogue)));
    EXPECT_TRUE(is_product(c, a, b, epilogue));
  }
}

}  // namespace
}  // namespace redshank::kernels
