#include "base/buffer.h"

#include <gtest/gtest.h>

#include <cstring>
#include <thread>

namespace redshank {
namespace {

// Fresh pages are zero, so a mark tells a recycled buffer from a new one at the same address.
constexpr std::byte kMark{42};
constexpr std::size_t kMegabyte = std::size_t{1} << 20;

void give_back_marked(BufferPool& pool, std::size_t size) {
  Buffer buffer = pool.take(size);
  *buffer.data() = kMark;
  pool.give_back(std::move(buffer));
}

TEST(Buffer, IsAlignedAndWritableAtEverySize) {
  for (const std::size_t size :
       {std::size_t{0}, std::size_t{1}, Buffer::kLarge - 1, Buffer::kLarge, 4 * kMegabyte + 1}) {
    const Buffer buffer(size);
    EXPECT_EQ(buffer.size(), size);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.data()) % kCacheLine, 0U);
    std::memset(buffer.data(), 1, size);
  }
}

TEST(Buffer, MovesItsMemory) {
  Buffer large(Buffer::kLarge);
  *large.data() = kMark;
  Buffer small(8);
  small = std::move(large);
  EXPECT_EQ(small.size(), Buffer::kLarge);
  EXPECT_EQ(*small.data(), kMark);
}

TEST(Buffer, ThrowsWhenTheSizeCannotBeHad) {
  for (const std::size_t size : {std::size_t{1} << 62, SIZE_MAX}) {
    EXPECT_THROW(Buffer{size}, std::bad_alloc) << size;
  }
}

TEST(BufferPool, RecyclesABufferForNearlyTheSameSizeOnly) {
  BufferPool pool;
  give_back_marked(pool, kMegabyte + 1);
  EXPECT_NE(*pool.take(kMegabyte / 2).data(), kMark);
  EXPECT_NE(*pool.take(kMegabyte * 2).data(), kMark);

  const Buffer grown = pool.take(kMegabyte + 5000);
  EXPECT_EQ(*grown.data(), kMark);
  EXPECT_GE(grown.size(), kMegabyte + 5000);
  EXPECT_NE(*pool.take(kMegabyte + 1).data(), kMark);
}

TEST(BufferPool, KeepsABufferForAFewRuns) {
  for (const auto& [runs, kept] : {std::pair{2, true}, {10, false}}) {
    BufferPool pool;
    give_back_marked(pool, kMegabyte);
    for (int run = 0; run < runs; ++run) pool.age();
    EXPECT_EQ(*pool.take(kMegabyte).data() == kMark, kept);
  }
}

TEST(BufferPool, NeverLendsOneBufferToTwoThreads) {
  BufferPool pool;
  const auto borrow = [&](std::byte mark) {
    for (int i = 0; i < 500; ++i) {
      Buffer buffer = pool.take(Buffer::kLarge);
      *buffer.data() = mark;
      pool.age();
      ASSERT_EQ(*buffer.data(), mark);
      pool.give_back(std::move(buffer));
    }
  };
  const std::jthread threads[] = {std::jthread(borrow, std::byte{1}),
                                  std::jthread(borrow, std::byte{2}),
                                  std::jthread(borrow, std::byte{3})};
}

}  // namespace
}  // namespace redshank
