#include "value/tensor.h"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "base/random_layout.h"

namespace redshank {
namespace {

using enum ElementType;

/// A vector whose elements are their own offsets from its middle.
Tensor ruler(Index reach) {
  Tensor tensor = Tensor::allocate(Int32, Extents{2 * reach + 1});
  const std::span<std::int32_t> elements = tensor.elements<std::int32_t>();
  std::iota(elements.begin(), elements.end(), -reach);
  return tensor;
}

TEST(Tensor, AllocatesDenseRowMajorElements) {
  for (const Extents& shape : {Extents{}, Extents{0, 3}, Extents{2, 1, 2, 1, 2, 1, 2, 3}}) {
    const Tensor tensor = Tensor::allocate(Int16, shape);
    EXPECT_EQ(tensor.type(), Int16);
    EXPECT_EQ(layout_of(tensor), Layout::dense(shape));
    EXPECT_EQ(std::ssize(tensor.elements<std::int16_t>()), checked_product(shape));
  }
}

TEST(Tensor, RefusesAnImpossibleDescription) {
  float element = 0;
  EXPECT_THROW(Tensor::allocate(Undefined, {}), Error);
  EXPECT_THROW(Tensor::allocate(Float32, Extents{2, -1}), Error);
  EXPECT_THROW(Tensor::allocate(Float32, Extents{Index{1} << 61}), Error);
  EXPECT_THROW(Tensor::borrow(Float32, Extents{1}, nullptr), Error);
  EXPECT_THROW(Tensor::borrow(Float32, Extents{1}, &element, Extents{1, 1}), Error);
  EXPECT_EQ(Tensor::borrow(Float32, Extents{0}, nullptr).size(), 0);
}

TEST(Tensor, GivesElementsOnlyOfItsTypeDenseAndAligned) {
  float memory[4] = {};
  const Tensor dense = Tensor::borrow(Float32, Extents{2}, memory);
  const Tensor strided = Tensor::borrow(Float32, Extents{2}, memory, Extents{2});
  const Tensor unaligned = Tensor::borrow(Float32, Extents{2}, reinterpret_cast<char*>(memory) + 1);

  EXPECT_EQ(dense.elements<float>().data(), memory);
  EXPECT_THROW(static_cast<void>(dense.elements<std::int32_t>()), Error);
  EXPECT_THROW(static_cast<void>(strided.elements<float>()), Error);
  EXPECT_THROW(static_cast<void>(unaligned.elements<float>()), Error);
}

TEST(Tensor, AViewKeepsItsStorage) {
  const Tensor view = view_of(ruler(100000), Layout::dense(Extents{2}), 100003);
  EXPECT_EQ(read_integers(view), (Extents{3, 4}));
}

TEST(Tensor, ReadsAnyViewInRowMajorOrderWithinItsFootprint) {
  constexpr Index kReach = 5000;
  const Tensor base = ruler(kReach);
  std::mt19937 random;
  for (int trial = 0; trial < 500; ++trial) {
    const Layout layout = random_layout(random, random_shape(random));
    const Tensor view = view_of(base, layout, kReach);
    const std::vector<Index> offsets = offsets_of(layout);
    ASSERT_EQ(read_integers(view), Extents(offsets));

    const auto [lowest, highest] = std::ranges::minmax(offsets);
    ASSERT_EQ(footprint(view).data(), static_cast<std::byte*>(view.data()) + 4 * lowest);
    ASSERT_EQ(std::ssize(footprint(view)), 4 * (highest - lowest + 1));
  }
  EXPECT_TRUE(footprint(view_of(base, {{3, 0}, {1, 1}})).empty());
}

TEST(Tensor, ReadsNumbersOfAnyTypeAndAlignment) {
  const double values[] = {1.5, -2};
  alignas(double) std::byte memory[sizeof values + 1];
  std::memcpy(memory + 1, values, sizeof values);

  EXPECT_EQ(read_numbers(Tensor::borrow(Float64, Extents{2}, memory + 1)),
            (SmallVector<double>{1.5, -2}));
  EXPECT_EQ(read_integers(scalar_of<std::int8_t>(-3)), Extents{-3});
  EXPECT_EQ(read_integers(scalar_of(true)), Extents{1});
  EXPECT_THROW(read_integers(scalar_of(1.5F)), Error);
}

TEST(Tensor, StringsAreGivenTheirOwnCharactersOnce) {
  std::string original = "a string too long to lie in place";
  const Tensor tensor = Tensor::allocate(String, Extents{2});
  const std::span<std::string_view> strings = tensor.elements<std::string_view>();
  strings[1] = original;

  own_characters(tensor);
  const char* const owned = strings[1].data();
  own_characters(tensor);
  std::ranges::fill(original, '?');

  EXPECT_EQ(strings[0], "");
  EXPECT_EQ(strings[1], "a string too long to lie in place");
  EXPECT_EQ(strings[1].data(), owned);
}

TEST(Tensor, IsSoleOwnerOnlyOfAWholeStorageThatNothingElseHolds) {
  Tensor whole = ruler(2);
  EXPECT_TRUE(is_sole_owner(whole));

  const Tensor part = view_of(whole, Layout::dense(Extents{2}));
  EXPECT_FALSE(is_sole_owner(whole));
  whole = {};
  EXPECT_FALSE(is_sole_owner(part));

  float number = 0;
  EXPECT_FALSE(is_sole_owner(Tensor::borrow(Float32, {}, &number)));
}

}  // namespace
}  // namespace redshank
