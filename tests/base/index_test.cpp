#include "base/index.h"

#include <gtest/gtest.h>

#include <array>
#include <limits>

namespace redshank {
namespace {

constexpr Index kLargest = std::numeric_limits<Index>::max();

TEST(Index, CheckedArithmeticReachesTheLimitAndRefusesToPassIt) {
  EXPECT_EQ(checked_add(kLargest - 1, 1), kLargest);
  EXPECT_EQ(checked_multiply(kLargest, -1), -kLargest);
  EXPECT_THROW(checked_add(kLargest, 1), Error);
  EXPECT_THROW(checked_add(-kLargest, -2), Error);
  EXPECT_THROW(checked_multiply(kLargest, 2), Error);
  EXPECT_THROW(checked_product(std::array<Index, 3>{1 << 21, 1 << 21, 1 << 21}), Error);
}

TEST(Index, DivisionRoundsUpWithoutOverflow) {
  EXPECT_EQ(ceil_div(0, 4), 0);
  EXPECT_EQ(ceil_div(8, 4), 2);
  EXPECT_EQ(ceil_div(9, 4), 3);
  EXPECT_EQ(ceil_div(kLargest, 2), Index{1} << 62);
  EXPECT_EQ(round_up(9, 4), 12);
}

}  // namespace
}  // namespace redshank
