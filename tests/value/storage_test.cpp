#include "value/storage.h"

#include <gtest/gtest.h>

#include <cstring>

#include "base/temporary_file.h"

namespace redshank {
namespace {

TEST(Storage, IsAlignedAndWritableAtEverySize) {
  for (const std::size_t size :
       {std::size_t{0}, std::size_t{1}, std::size_t{100}, Buffer::kLarge}) {
    const Ref<Storage> storage = Storage::allocate(size);
    ASSERT_NE(storage->owned(), nullptr);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(storage->owned()) % kCacheLine, 0U);
    EXPECT_EQ(storage->owned_size(), size);
    std::memset(storage->owned(), 1, size);
  }
}

TEST(Storage, GoesBackToItsPool) {
  const auto pool = std::make_shared<BufferPool>();
  for (const std::size_t size : {Buffer::kLarge / 4, Buffer::kLarge}) {
    const std::byte* const first = Storage::allocate(size, pool)->owned();
    EXPECT_EQ(pool->take(size).data(), first);
  }
}

TEST(Storage, OutlivesItsPoolWithoutKeepingIt) {
  auto pool = std::make_shared<BufferPool>();
  const std::weak_ptr<BufferPool> watcher = pool;
  const Ref<Storage> storage = Storage::allocate(Buffer::kLarge, pool);
  pool.reset();
  EXPECT_TRUE(watcher.expired());
  std::memset(storage->owned(), 1, Buffer::kLarge);
}

TEST(Storage, KeepsItsFileMapped) {
  const Ref<Storage> storage =
      Storage::map(std::make_shared<MappedFile>(TemporaryFile("x").path()));
  EXPECT_EQ(storage->owned(), nullptr);
  EXPECT_EQ(storage->file()->bytes()[0], std::byte{'x'});
}

}  // namespace
}  // namespace redshank
