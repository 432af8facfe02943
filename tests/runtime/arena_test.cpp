#include "runtime/arena.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

namespace redshank::runtime {
namespace {

TEST(ArenaPlanner, TakesTheTightestGapAndJoinsNeighbouringOnes) {
  ArenaPlanner planner;
  EXPECT_EQ(planner.place(256, 0, 0), 0);
  EXPECT_EQ(planner.place(64, 0, 1), 256);
  EXPECT_EQ(planner.place(128, 0, 0), 320);
  EXPECT_EQ(planner.place(1, 0, 9), 448);

  EXPECT_EQ(planner.place(100, 1, 1), 320);
  EXPECT_EQ(planner.place(448, 2, 2), 0);
  EXPECT_EQ(planner.size(), 512);
  EXPECT_EQ(planner.place(1024, 10, 10), 0);
}

TEST(ArenaPlanner, NeverOverlapsBlocksThatAreInUseTogether) {
  struct Placed {
    Index begin;
    Index end;
    std::size_t last;
  };

  std::mt19937 random(1);
  ArenaPlanner planner;
  for (const std::size_t longest_life : {1, 10, 300}) {
    planner.reset();
    std::vector<Placed> placed;
    for (std::size_t time = 0; time < 500; time += random() % 2) {
      const auto bytes = static_cast<Index>(random() % 8 * 50);
      const std::size_t last = time + random() % longest_life;
      const Index offset = planner.place(bytes, time, last);

      ASSERT_LE(offset + bytes, planner.size());
      for (const Placed& other : placed)
        ASSERT_TRUE(other.last < time || other.end <= offset || offset + bytes <= other.begin);
      placed.push_back({offset, offset + bytes, last});
    }
  }
}

}  // namespace
}  // namespace redshank::runtime
