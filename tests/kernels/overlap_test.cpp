#include <array>

#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

using Box = std::array<float, 5>;

constexpr Box kBox{-1, -1, 1, 1, 4};
constexpr Box kHalfOfIt{-1, -1, 1, 0, 2};
constexpr Box kDiagonallyAway{2, 2, 4, 4, 4};

bool overlaps(const Table& table, const Box& box, const Matrix& others, float threshold) {
  bool found = false;
  table.overlap({box.data(), others.in(), others.columns, threshold, &found});
  return found;
}

TEST_P(Kernels, overlap_FindsOneBoxInAnyPlaceIfItIsAboveTheThreshold) {
  for (const Index count : kWidths) {
    for (const Index place : {Index{0}, count / 2, count - 1, count}) {
      const Matrix others = filled(5, count, [&](Index row, Index i) {
        return (i == place ? kHalfOfIt : kDiagonallyAway)[row];
      });
      EXPECT_EQ(overlaps(table(), kBox, others, 0), place < count);
      EXPECT_EQ(overlaps(table(), kBox, others, 0.49F), place < count);
      EXPECT_FALSE(overlaps(table(), kBox, others, 0.5F));
    }
  }
}

TEST_P(Kernels, overlap_FindsNothingForAnEmptyBoxOrANan) {
  const auto only = [](const Box& box) {
    return filled(5, 1, [&](Index row, Index) { return box[row]; });
  };
  for (const Box& box : {Box{}, Box{kNan, -1, 1, 1, kNan}}) {
    EXPECT_FALSE(overlaps(table(), box, only(kBox), 0));
    EXPECT_FALSE(overlaps(table(), kBox, only(box), 0));
    EXPECT_FALSE(overlaps(table(), box, only(box), 0));
  }
}

}  // namespace
}  // namespace redshank::kernels
