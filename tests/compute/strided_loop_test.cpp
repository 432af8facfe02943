#include "compute/strided_loop.h"

#include <gtest/gtest.h>

#include <array>

#include "base/random_layout.h"

namespace redshank::compute {
namespace {

using Visit = std::array<Index, 3>;  // an element's offset in each operand

/// Every visit that the loop makes, sorted.
std::vector<Visit> visits_of(const StridedLoop& loop, Index block_size, Crew& crew) {
  std::vector<std::vector<Visit>> by_seat(crew.size());
  loop.run(crew, [&](const StridedLoop::Block& block, int seat) {
    EXPECT_LE(block.rows * block.columns, block_size);
    for (Index r = 0; r < block.rows; ++r) {
      for (Index c = 0; c < block.columns; ++c) {
        const auto at = [&](std::size_t i) {
          return block.offsets[i] + r * loop.row_stride(i) + c * loop.column_stride(i);
        };
        by_seat[seat].push_back({at(0), at(1), at(2)});
      }
    }
  });

  std::vector<Visit> visits;
  for (const std::vector<Visit>& some : by_seat)
    visits.insert(visits.end(), some.begin(), some.end());
  std::ranges::sort(visits);
  return visits;
}

TEST(StridedLoop, VisitsEveryElementOnceInBlocksOfAtMostTheSizeAsked) {
  std::mt19937 random;
  for (const int threads : {1, 2, 3, 7}) {
    Crew crew(threads);
    for (int trial = 0; trial < 150; ++trial) {
      const Extents shape = random_shape(random, 6);
      std::array<Extents, 3> strides;
      std::vector<Visit> expected(checked_product(shape));
      for (std::size_t i = 0; i < strides.size(); ++i) {
        strides[i] = random_layout(random, shape).strides;
        auto visit = expected.begin();
        for (const Index offset : offsets_of({shape, strides[i]})) (*visit++)[i] = offset;
      }
      std::ranges::sort(expected);

      const StridedLoop::Options options{
          .block_size = 1 + trial % 23, .grain = 1 + trial % 5, .transposing = trial % 2 == 0};
      ASSERT_EQ(visits_of(StridedLoop(shape, strides, options), options.block_size, crew), expected)
          << to_string(shape) << " by " << to_string(strides[0]) << " and "
          << to_string(strides[1]);
    }
  }
}

TEST(StridedLoop, VisitsNothingOfAnEmptyShape) {
  Crew crew;
  for (const Extents& shape : {Extents{0, 3, 2}, Extents{3, 0, 2}, Extents{3, 2, 0}}) {
    const std::array strides{Extents{100, 10, 1}, Extents{1, 10, 100}, Extents{0, 0, 0}};
    EXPECT_TRUE(visits_of(StridedLoop(shape, strides), 0, crew).empty());
  }
}

TEST(StridedLoop, MergesAxesThatContinueOneAnotherInEveryOperand) {
  const Extents shape{2, 8, 3, 5};
  const std::array strides{Layout::dense(shape, channels_last(4)).strides, Extents{0, 1, 0, 0}};
  std::vector<std::pair<Index, Index>> blocks;
  Crew crew;
  StridedLoop(shape, strides).run(crew, [&](const StridedLoop::Block& block, int) {
    blocks.emplace_back(block.rows, block.columns);
  });
  EXPECT_EQ(blocks, (std::vector<std::pair<Index, Index>>{{30, 8}}));
}

TEST(StridedLoop, WhenTransposingRunsRowsAlongTheSourcesContiguousAxis) {
  const StridedLoop loop({4, 5, 6}, std::array{Extents{30, 6, 1}, Extents{1, 4, 20}},
                         {.transposing = true});
  EXPECT_EQ(loop.column_stride(0), 1);
  EXPECT_EQ(loop.row_stride(1), 1);
}

}  // namespace
}  // namespace redshank::compute
