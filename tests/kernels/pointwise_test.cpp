#include <bit>
#include <cmath>

#include "base/text.h"
#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

std::vector<Unary> functions() {
  using enum UnaryKind;
  return {{Identity},
          {Abs},
          {Clamp, -0.5F, 6},
          {Cube},
          {Elu, 1.5F},
          {Erf},
          {Exp},
          {Gelu},
          {GeluTanh},
          {HardSigmoid, 0.2F, 0.5F},
          {HardSwish, 1.0F / 6, 0.5F},
          {LeakyRelu, 0.1F},
          {Log},
          {Mish},
          {Negate},
          {Reciprocal},
          {Sigmoid},
          {Softplus},
          {Sqrt},
          {Square},
          {Swish, 1.702F},
          {Tanh}};
}

/// Checks `function` on a row, and names the argument at which it is worst.
testing::AssertionResult is_accurate(const Table& table, Unary function, const Matrix& in,
                                     const Matrix& out) {
  table.map({function, in.in(), out.out(), 1, in.columns});

  std::string worst;
  double excess = 0;
  for (Index i = 0; i < in.columns; ++i) {
    const Expected expected = expected_unary(function, in[i]);
    if (expected.admits(out[i])) continue;
    if (const double ratio = std::abs(out[i] - expected.value) / expected.tolerance;
        !(ratio <= excess)) {
      excess = ratio;
      worst = text("function {} of {} is {}, not {}: {} times the tolerance",
                   static_cast<int>(function.kind), in[i], out[i], expected.value, ratio);
    }
  }
  return worst.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << worst;
}

TEST_P(Kernels, map_IsAccurateWhereFunctionsBend) {
  for (const float reach : {1.0F, 12.0F, 110.0F}) {
    const Matrix in = random(1, 10000, -reach, reach);
    const Matrix out = blank(1, in.columns);
    for (const Unary function : functions()) EXPECT_TRUE(is_accurate(table(), function, in, out));
  }
}

TEST_P(Kernels, map_IsAccurateAtEveryExponent) {
  const Matrix in = filled(1, 1 << 14, [&](Index, Index i) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(i << 18 | generator_() >> 14U));
  });
  const Matrix out = blank(1, in.columns);
  for (const Unary function : functions()) EXPECT_TRUE(is_accurate(table(), function, in, out));
}

TEST_P(Kernels, map_IsRightAtTheEdgesOfFloat32) {
  using Limits = std::numeric_limits<float>;
  const Matrix in =
      row_of({0, -0.0F, 1, -1, kInfinity, kNan, Limits::max(), Limits::lowest(), Limits::min(),
              Limits::denorm_min(), -Limits::denorm_min(), 88.72283F, 88.72284F, -103.9F});
  const Matrix out = blank(1, in.columns);
  for (const Unary function : functions()) EXPECT_TRUE(is_accurate(table(), function, in, out));
}

TEST_P(Kernels, map_GivesTheFormulaOrItsLimitAtMinusInfinity) {
  for (const Unary function : functions()) {
    const Matrix x = row_of({-kInfinity});
    table().map({function, x.in(), x.out(), 1, 1});

    // Where the formula is an infinity times zero, its limit serves as well.
    const Expected expected = expected_unary(function, -kInfinity);
    const bool is_limit =
        std::isnan(expected.value) && expected_unary(function, -1e30).value == x[0];
    EXPECT_TRUE(expected.admits(x[0]) || is_limit)
        << "function " << static_cast<int>(function.kind);
  }
}

TEST_P(Kernels, map_GivesTheSameBitsInAnyWindowAndInPlace) {
  for (const Index columns : kWidths) {
    for (const Index gap : {0, 3}) {
      const Matrix in = random(3, columns, -4, 4, gap);
      for (const Unary function : functions()) {
        const Matrix whole = blank(in.rows, columns, gap);
        table().map({function, in.in(), whole.out(), in.rows, columns});

        const Matrix singly = copy_of(in);
        for (Index c = 0; c < columns; ++c)
          table().map({function, singly.in(0, c), singly.out(0, c), in.rows, 1});
        ASSERT_TRUE(same_bits(singly, whole)) << "function " << static_cast<int>(function.kind);
      }
    }
  }
}

constexpr BinaryKind kBinaryKinds[] = {
    BinaryKind::Add, BinaryKind::Subtract, BinaryKind::Multiply, BinaryKind::Divide,
    BinaryKind::Min, BinaryKind::Max,      BinaryKind::PRelu};

/// Every binary function is correctly rounded.
Expected expected_binary(BinaryKind kind, double a, double b) {
  using enum BinaryKind;
  switch (kind) {
    case Add: return {a + b};
    case Subtract: return {a - b};
    case Multiply: return {a * b};
    case Divide: return {a / b};
    case Min: return {std::isnan(b) ? b : std::min(a, b)};
    case Max: return {std::isnan(b) ? b : std::max(a, b)};
    case PRelu: break;
  }
  return {a < 0 ? a * b : a};
}

TEST_P(Kernels, zip_CombinesMatricesRowsAndUniformOperands) {
  constexpr Index kRows = 3;
  enum class Form { Whole, Row, Uniform };
  constexpr Form kForms[] = {Form::Whole, Form::Row, Form::Uniform};
  const auto operand = [](const Matrix& m, Form form) {
    return Operand{m.data(), form == Form::Row ? 0 : m.stride, form == Form::Uniform};
  };

  for (const Index columns : kWidths) {
    const auto make = [&](Form form) {
      return random(form == Form::Row ? 1 : kRows, form == Form::Uniform ? 1 : columns);
    };
    for (Index forms = 0; forms < 9; ++forms) {
      const Matrix a = make(kForms[forms / 3]);
      const Matrix b = make(kForms[forms % 3]);
      for (const BinaryKind kind : kBinaryKinds) {
        const Matrix out = blank(kRows, columns);
        table().zip({kind, operand(a, kForms[forms / 3]), operand(b, kForms[forms % 3]), out.out(),
                     kRows, columns});
        ASSERT_TRUE(matches(out, [&](Index r, Index c) {
          return expected_binary(kind, a(r % a.rows, c % a.columns), b(r % b.rows, c % b.columns));
        })) << text("kind {}, forms {}", static_cast<int>(kind), forms);
      }
    }
  }
}

TEST_P(Kernels, zip_FollowsIeeeOnSpecialValuesInPlaceOfEitherOperand) {
  const Matrix values = row_of({0, 1, -2, kInfinity, -kInfinity, kNan, 1e-40F, 3e38F, -3e38F});
  const Index size = values.columns;
  for (const BinaryKind kind : kBinaryKinds) {
    for (const bool over_a : {true, false}) {
      const Matrix a = filled(size, size, [&](Index r, Index) { return values[r]; });
      const Matrix b = filled(size, size, [&](Index, Index c) { return values[c]; });
      const Matrix& out = over_a ? a : b;
      table().zip({kind, {a.data(), a.stride}, {b.data(), b.stride}, out.out(), size, size});
      EXPECT_TRUE(matches(
          out, [&](Index r, Index c) { return expected_binary(kind, values[r], values[c]); }));
    }
  }
}

}  // namespace
}  // namespace redshank::kernels
