#include "base/layout.h"

#include <gtest/gtest.h>

#include <numeric>

#include "base/random_layout.h"

namespace redshank {
namespace {

std::string describe(const Layout& layout) {
  return to_string(layout.shape) + " by " + to_string(layout.strides);
}

Extents random_factors(std::mt19937& random, Index size) {
  Extents shape;
  while (size > 1 || random() % 4 == 0) {
    shape.push_back(std::gcd(size, static_cast<Index>(1 + random() % 24)));
    size /= shape.back();
  }
  return shape;
}

/// The only strides that could give `offsets` this shape: the first step along each axis.
Layout first_steps(const std::vector<Index>& offsets, const Extents& shape) {
  Layout layout = Layout::dense(shape);
  for (Index& stride : layout.strides) stride = stride < std::ssize(offsets) ? offsets[stride] : 0;
  return layout;
}

TEST(Layout, DenseStridesFollowTheOrder) {
  const Extents shape{2, 3, 4, 5};
  EXPECT_EQ(Layout::dense(shape).strides, (Extents{60, 20, 5, 1}));
  EXPECT_EQ(Layout::dense(shape, channels_last(4)).strides, (Extents{60, 1, 15, 3}));
  EXPECT_EQ(channels_last(1), AxisOrder{0});
  EXPECT_EQ(Layout::dense(Extents{}).size(), 1);
}

TEST(Layout, RefusesASizeBeyond64Bits) {
  EXPECT_THROW(Layout::dense(Extents{0, Index{1} << 32, Index{1} << 32}), Error);
}

TEST(Layout, AnEmptyLayoutIsDenseAndTakesAnyEmptyShape) {
  const Layout empty{{3, 0, 2}, {7, 7, 7}};
  EXPECT_TRUE(empty.is_dense());
  EXPECT_TRUE(empty.reshaped_strides(Extents{0, 5}));
}

TEST(Layout, IsDenseExactlyWhenOffsetsCountUp) {
  std::mt19937 random;
  for (int trial = 0; trial < 2000; ++trial) {
    const Layout layout = random_layout(random, random_shape(random));
    std::vector<Index> counting(layout.size());
    std::iota(counting.begin(), counting.end(), 0);

    std::vector<Index> offsets = offsets_of(layout);
    ASSERT_EQ(layout.is_dense(), offsets == counting) << describe(layout);
    std::ranges::sort(offsets);
    ASSERT_EQ(layout.is_dense(layout.order()), offsets == counting) << describe(layout);
  }
}

TEST(Layout, OrderLeavesAxesWithoutAStrideInPlace) {
  EXPECT_EQ((Layout{{1, 8, 4, 4}, {0, 1, 32, 8}}.order()), channels_last(4));
  EXPECT_EQ((Layout{{2, 5, 3}, {1, 0, -2}}.order()), (AxisOrder{2, 1, 0}));
}

TEST(Layout, HasARowStrideExactlyWhenItIsAMatrix) {
  std::mt19937 random;
  for (int trial = 0; trial < 2000; ++trial) {
    const Layout layout = random_layout(random, random_shape(random));
    if (layout.rank() == 0) continue;
    const AxisOrder order = with_innermost(layout.rank(), random() % layout.rank());
    const std::vector<Index> offsets = offsets_of(layout.permuted(order));
    const Index columns = layout.shape[order.back()];
    const Index rows = layout.size() / columns;

    const Index step = rows > 1 ? offsets[columns] : columns;
    const bool is_matrix = offsets_of({{rows, columns}, {step, 1}}) == offsets;
    ASSERT_EQ(layout.row_stride(order), is_matrix ? std::optional(step) : std::nullopt)
        << describe(layout);
  }
}

TEST(Layout, ReshapesExactlyWhenSomeStridesWould) {
  std::mt19937 random;
  for (int trial = 0; trial < 5000; ++trial) {
    const Layout layout = random_layout(random, random_shape(random));
    const Extents target = random_factors(random, layout.size());
    const std::vector<Index> offsets = offsets_of(layout);

    const std::optional<Extents> strides = layout.reshaped_strides(target);
    ASSERT_EQ(strides.has_value(), offsets_of(first_steps(offsets, target)) == offsets)
        << describe(layout) << " as " << to_string(target);
    ASSERT_TRUE(!strides || offsets_of({target, *strides}) == offsets) << describe(layout);
  }
}

TEST(Layout, BroadcastsWithStridesOfZero) {
  EXPECT_EQ((Layout{{3, 1, 2}, {9, 5, -1}}.broadcast_strides(Extents{4, 3, 6, 2})),
            (Extents{0, 9, 0, -1}));
}

}  // namespace
}  // namespace redshank
