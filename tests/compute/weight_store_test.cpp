#include "compute/weight_store.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <latch>
#include <stdexcept>
#include <thread>

#include "base/poison.h"

namespace redshank::compute {
namespace {

void leave_zero(std::byte*) {}

TEST(WeightStore, GivesZeroedAlignedAndSeparateMemory) {
  WeightStore store;
  for (const std::size_t size : {0, 1, 63, 64, 200'000, 65, 5'000'000, 1000}) {
    const std::byte* const data = store.get(std::to_string(size), size, [&](std::byte* fresh) {
      EXPECT_EQ(std::count(fresh, fresh + size, std::byte{0}), size);
      std::fill_n(fresh, size, std::byte{1});
    });
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(data) % kCacheLine, 0);
  }
  EXPECT_EQ(store.fill_count(), 8);
}

TEST(WeightStore, LaysTheExpectedWeightsEndToEnd) {
  constexpr std::size_t kSize = 3'000'000;
  WeightStore store(2 * kSize);
  const std::byte* const first = store.get("a", kSize, leave_zero);
  EXPECT_EQ(store.get("b", kSize, leave_zero), first + kSize + kRedZone);
}

TEST(WeightStore, FillsOnceHoweverManyThreadsAsk) {
  WeightStore store;
  std::atomic<int> fills = 0;
  {
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const std::byte* const data = store.get("w", 1, [&](std::byte* fresh) {
          ++fills;
          std::this_thread::yield();
          *fresh = std::byte{5};
        });
        EXPECT_EQ(*data, std::byte{5});
      });
    }
  }
  EXPECT_EQ(fills, 1);
}

TEST(WeightStore, LetsOneFormBeMadeFromAnother) {
  WeightStore store;
  const std::byte* const derived = store.get("derived", 1, [&](std::byte* data) {
    *data = *store.get("original", 1, [](std::byte* original) { *original = std::byte{5}; });
  });
  EXPECT_EQ(*derived, std::byte{5});
}

TEST(WeightStore, ForgetsAFillThatThrows) {
  WeightStore store;
  const auto interrupted = [](std::byte* data) {
    *data = std::byte{5};
    throw std::runtime_error("interrupted");
  };
  EXPECT_THROW(store.get("w", 1, interrupted), std::runtime_error);

  EXPECT_TRUE(store.entries().empty());
  EXPECT_EQ(*store.get("w", 1, leave_zero), std::byte{0});
}

TEST(WeightStore, FillsAgainInAChildThatIsForkedDuringAFill) {
  WeightStore store;
  std::latch begun(1);
  std::latch forked(1);
  const std::jthread filler([&] {
    store.get("w", 1, [&](std::byte* data) {
      *data = std::byte{5};
      begun.count_down();
      forked.wait();
    });
  });

  begun.wait();
  GTEST_FLAG_SET(death_test_style, "fast");  // a plain fork
  EXPECT_EXIT(std::_Exit(static_cast<int>(*store.get("w", 1, leave_zero))),
              testing::ExitedWithCode(0), "");
  forked.count_down();
}

}  // namespace
}  // namespace redshank::compute
