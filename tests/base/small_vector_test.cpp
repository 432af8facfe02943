#include "base/small_vector.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <vector>

namespace redshank {
namespace {

using Small = SmallVector<int, 3>;

Small counting(std::size_t size) {
  Small values(size);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

TEST(SmallVector, AgreesWithStdVectorThroughRandomEdits) {
  std::mt19937 random;
  for (int trial = 0; trial < 200; ++trial) {
    Small small;
    std::vector<int> plain;
    for (int value = 0; value < 20; ++value) {
      const std::size_t place = random() % (plain.size() + 1);
      switch (random() % 5) {
        case 0:
          small.push_back(value);
          plain.push_back(value);
          break;
        case 1:
          small.insert_at(place, value);
          plain.insert(plain.begin() + place, value);
          break;
        case 2:
          if (place == plain.size()) break;
          small.erase_at(place);
          plain.erase(plain.begin() + place);
          break;
        case 3:
          small.resize(2 * place, value);
          plain.resize(2 * place, value);
          break;
        default: small.append(std::vector(place, value)); plain.insert(plain.end(), place, value);
      }
      ASSERT_TRUE(std::ranges::equal(small, plain));
    }
  }
}

TEST(SmallVector, CopiesAndMovesBetweenLocalAndAllocatedStorage) {
  for (const std::size_t from : {0, 3, 4, 9}) {
    for (const std::size_t to : {0, 3, 9}) {
      Small source = counting(from);
      Small copy = counting(to);
      Small moved = counting(to);
      copy = source;
      moved = std::move(source);
      source = Small(5, -1);

      EXPECT_EQ(copy, counting(from));
      EXPECT_EQ(Small(copy), counting(from));
      EXPECT_EQ(Small(std::move(moved)), counting(from));
    }
  }
}

TEST(SmallVector, PushesItsOwnElementWhileGrowing) {
  Small values = counting(6);
  values.push_back(values[0]);
  EXPECT_EQ(values, (Small{1, 2, 3, 4, 5, 6, 1}));
}

TEST(SmallVector, SlicesSearchesAndCompares) {
  const Small values = counting(5);
  EXPECT_EQ(Small(values.slice(1, 3)), (Small{2, 3}));
  EXPECT_TRUE(values.slice(5).empty());
  EXPECT_TRUE(values.contains(5));
  EXPECT_FALSE(values.contains(0));
  EXPECT_NE(values, counting(4));
}

}  // namespace
}  // namespace redshank
