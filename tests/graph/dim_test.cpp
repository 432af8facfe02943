#include "graph/dim.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <random>

namespace redshank {
namespace {

class Dims : public testing::Test {
 protected:
  SymbolTable table_;
  const Dim n_ = table_.make_symbol();
  const Dim m_ = table_.make_symbol();
  const Dim k_ = table_.make_symbol();
};

/// A Dim, and beside it what plain arithmetic makes of the same formula.
struct Tracked {
  Dim dim;
  Index value;
  std::string formula;
};

/// Nothing, for a division by zero or a broadcast of sizes that clash.
std::optional<Index> apply(std::size_t operation, Index a, Index b) {
  switch (operation) {
    case 0: return a + b;
    case 1: return a - b;
    case 2: return a * b;
    case 3:
      return b != 0 ? std::optional<Index>(std::floor(static_cast<double>(a) / b)) : std::nullopt;
    case 4: return std::min(a, b);
    case 5: return std::max(a, b);
    default:
      if (a < 0 || b < 0 || (a != b && a != 1 && b != 1)) return std::nullopt;
      return a == 1 ? b : a;
  }
}

Tracked random_expression(std::mt19937& random, std::span<const Tracked> symbols, int depth) {
  if (depth == 0 || random() % 8 == 0) {
    if (random() % 3 != 0) return symbols[random() % symbols.size()];
    const Index number = static_cast<Index>(random() % 9) - 3;
    return {number, number, std::to_string(number)};
  }

  constexpr std::array<Dim (*)(Dim, Dim), 7> kFunctions{operator+, operator-, operator*, floor_div,
                                                        min,       max,       broadcast};
  constexpr std::array kNames{"+", "-", "*", "/", "min", "max", "broadcast"};
  Tracked a = random_expression(random, symbols, depth - 1);
  const Tracked b = random_expression(random, symbols, depth - 1);
  const std::size_t operation = random() % kFunctions.size();
  const std::optional<Index> value = apply(operation, a.value, b.value);
  if (!value) return a;
  return {kFunctions[operation](a.dim, b.dim), *value,
          text("({} {} {})", a.formula, kNames[operation], b.formula)};
}

TEST_F(Dims, RandomExpressionsEvaluateAsPlainArithmeticDoes) {
  std::mt19937 random;
  for (int trial = 0; trial < 20000; ++trial) {
    Extents values(3);
    for (Index& value : values) value = static_cast<Index>(random() % 6);
    const Tracked symbols[] = {{n_, values[0], "n"}, {m_, values[1], "m"}, {k_, values[2], "k"}};
    const Tracked result = random_expression(random, symbols, 1 + trial % 4);
    ASSERT_FALSE(result.dim.is_unknown()) << result.formula;

    // Only the symbols that it names are given.
    Extents used;
    SymbolTable::symbols_in(result.dim, used);
    Extents given;
    for (const Index symbol : used) given.push_back(values[symbol]);

    const Index value = SymbolTable::evaluate(result.dim, used, given);
    ASSERT_EQ(value, result.value) << result.formula << " at " << to_string(values);
    ASSERT_TRUE(value >= 0 || !result.dim.is_nonnegative()) << result.formula;
  }
}

TEST_F(Dims, ProvesWhatExportedShapeArithmeticNeeds) {
  const std::pair<Dim, Dim> cases[] = {
      {(n_ + m_) * (n_ - m_), n_ * n_ - m_ * m_},
      {n_ + 3 - n_, 3},
      {n_ * 0, 0},
      {floor_div(n_ * m_ * 768, n_ * m_ * 64), 12},
      {floor_div(n_ * 4 + 7, 2), n_ * 2 + 3},
      {floor_div(n_ + m_, m_ + n_), 1},
      {min(n_, std::numeric_limits<Index>::max()), n_},
      {min(n_ + m_, m_), m_},
      {max(n_, 0), n_},
      {max(n_, m_), max(m_, n_)},
      {broadcast(n_, 1), n_},
      {broadcast(n_, 5), 5},
      {broadcast(broadcast(n_, m_), n_), broadcast(m_, n_)},
      {product(Shape{n_, 2, m_}), m_ * n_ * 2},
  };
  for (const auto& pair : cases) EXPECT_TRUE(pair.first == pair.second) << "case " << &pair - cases;
}

TEST_F(Dims, ProvesNothingThatSomeValueRefutes) {
  const std::pair<Dim, Dim> cases[] = {
      {n_, m_},
      {floor_div(n_, 2) * 2, n_},
      {min(n_, 512), n_},
      {max(n_ - 1, 0), n_ - 1},
      {broadcast(n_, m_), n_},
      {Dim::unknown(), Dim::unknown()},
  };
  for (const auto& pair : cases) {
    EXPECT_FALSE(pair.first == pair.second || differ(pair.first, pair.second))
        << "case " << &pair - cases;
  }
}

TEST_F(Dims, WhatIsTooLargeToTrackBecomesUnknown) {
  Dim grown = n_ + m_;
  for (int i = 0; i < 100; ++i) grown = grown * grown + k_;
  EXPECT_TRUE(grown.is_unknown());
  EXPECT_TRUE((n_ * (Index{1} << 40) * (Index{1} << 40)).is_unknown());
  EXPECT_TRUE((Dim::unknown() + 1).is_unknown());
}

TEST_F(Dims, RefusesOverflowAndDivisionByZero) {
  const Index lowest = std::numeric_limits<Index>::min();
  EXPECT_THROW(floor_div(1, 0), Error);
  EXPECT_THROW(floor_div(lowest, -1), Error);
  EXPECT_THROW(Dim(lowest) - 1, Error);
  EXPECT_THROW(SymbolTable::evaluate(n_ * n_, Extents{0}, Extents{Index{1} << 32}), Error);
  EXPECT_THROW(SymbolTable::evaluate(floor_div(3, n_), Extents{0}, Extents{0}), Error);
}

TEST_F(Dims, ShapesShowAndConvertTheirNumbers) {
  EXPECT_EQ(to_string(Shape{n_, 11, Dim::unknown()}), "(?,11,?)");
  EXPECT_EQ(to_numbers(to_shape(Extents{2, 0})), (Extents{2, 0}));
  EXPECT_FALSE(to_numbers(Shape{2, n_}));
}

}  // namespace
}  // namespace redshank
