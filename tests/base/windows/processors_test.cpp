#include "base/processors.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/windows/win32.h"

namespace redshank::system {
namespace {

TEST(Affinity, PassesFromOneThreadToAnother) {
  Affinity narrow;
  DWORD processor = 0;
  std::jthread([&] {
    processor = GetCurrentProcessorNumber();
    ASSERT_NE(SetThreadAffinityMask(GetCurrentThread(), DWORD_PTR{1} << processor), 0U);
    narrow = Affinity::current();
  }).join();
  EXPECT_EQ(narrow.cores(), 1);

  std::jthread([&] {
    narrow.adopt();
    GROUP_AFFINITY found{};
    ASSERT_TRUE(GetThreadGroupAffinity(GetCurrentThread(), &found));
    EXPECT_EQ(found.Mask, KAFFINITY{1} << processor);
  }).join();
}

}  // namespace
}  // namespace redshank::system
