#include "compute/copy.h"

#include <gtest/gtest.h>

#include <cstring>

#include "base/random_layout.h"
#include "base/temporary_file.h"
#include "value/tensor.h"

namespace redshank::compute {
namespace {

/// Unaligned bytes that hold a layout, with a margin on each side.
struct Memory {
  Memory(const Layout& layout, Index element_size)
      : offsets(offsets_of(layout)), size(element_size) {
    const auto [lowest, highest] = std::ranges::minmax(offsets);
    bytes.resize((highest - lowest + 1) * size + 2 * kMargin);
    origin = kMargin - lowest * size;
  }

  [[nodiscard]] char* element(std::size_t i) { return bytes.data() + origin + offsets[i] * size; }

  static constexpr Index kMargin = 33;
  std::vector<Index> offsets;
  Index size;
  Index origin;
  std::string bytes;
};

testing::AssertionResult copies(const Layout& from, const Layout& to, Index size, Crew& crew) {
  Memory source(from, size);
  for (std::size_t i = 0; i < source.bytes.size(); ++i)
    source.bytes[i] = static_cast<char>(1 + i % 251);
  Memory target(to, size);
  Memory expected = target;
  for (std::size_t i = 0; i < source.offsets.size(); ++i)
    std::memcpy(expected.element(i), source.element(i), size);

  Copy(from.shape, from.strides, to.strides, size)(source.element(0), target.element(0), crew);
  if (target.bytes == expected.bytes) return testing::AssertionSuccess();
  return testing::AssertionFailure() << text("{} from {} to {}, of size {}", to_string(from.shape),
                                             to_string(from.strides), to_string(to.strides), size);
}

TEST(Copy, MovesElementsOfEverySizeBetweenAnyLayoutsAndTouchesNothingElse) {
  std::mt19937 random;
  Crew crew;
  for (int trial = 0; trial < 1000; ++trial) {
    const Extents shape = random_shape(random, trial % 5 == 0 ? 11 : 4);
    const Layout from = random_layout(random, shape);
    ASSERT_TRUE(copies(from, random_layout(random, shape, false), 1 << trial % 4, crew));
  }
}

TEST(Copy, TransposesImagesThatSpanManyBlocksOnAnyNumberOfThreads) {
  for (const int threads : {1, 2, 3, 7}) {
    Crew crew(threads);
    for (const Extents& shape : {Extents{2, 3, 101, 99}, Extents{1, 131, 21, 23}}) {
      const Layout planar = Layout::dense(shape);
      const Layout interleaved = Layout::dense(shape, channels_last(4));
      EXPECT_TRUE(copies(planar, interleaved, 4, crew));
      EXPECT_TRUE(copies(interleaved, planar, 4, crew));
    }
  }
}

TEST(Copy, OfAnEmptyShapeTouchesNoMemory) {
  Crew crew;
  EXPECT_NO_THROW(Copy({3, 0}, {1, 3}, {1, 1}, 4)(nullptr, nullptr, crew));
}

TEST(DenseCopy, GivesAViewItsOwnRowMajorMemory) {
  Crew crew;
  const Tensor copy =
      dense_copy(view_of(vector_of(Extents{0, 1, 2, 3, 4, 5}), {{3, 2}, {-1, 3}}, 2), crew);
  EXPECT_EQ(Extents(copy.elements<Index>()), (Extents{2, 5, 1, 4, 0, 3}));
}

TEST(DenseCopy, ReadsAnUnalignedTensorOfManyPagesFromAFile) {
  constexpr Index kCount = (1 << 20) + 3;
  std::string written(4 * kCount + 1, 0);
  for (std::size_t i = 0; i < written.size(); i += 61) written[i] = static_cast<char>(i);
  const auto file = std::make_shared<MappedFile>(TemporaryFile(written).path());
  const Tensor mapped = make_tensor(ElementType::Int32, Layout::dense(Extents{kCount}),
                                    Storage::map(file), &file->bytes()[1]);

  Crew crew(3);
  EXPECT_EQ(std::memcmp(dense_copy(mapped, crew).elements<std::int32_t>().data(), &written[1],
                        4 * kCount),
            0);
}

}  // namespace
}  // namespace redshank::compute
