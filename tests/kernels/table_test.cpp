#include <cstdlib>
#include <set>
#include <string>

#include "base/cpu.h"
#include "kernels/decoder.h"
#include "kernels/fixture.h"
#include "kernels/image.h"
#include "kernels/integer.h"
#include "kernels/low_bit.h"
#include "kernels/quantize.h"
#include "kernels/rounded.h"

namespace redshank::kernels {
namespace {

TEST(KernelList, HasATestForEveryKernel) {
  std::set<std::string> tested;
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  for (int s = 0; s < all.total_test_suite_count(); ++s) {
    const testing::TestSuite& suite = *all.GetTestSuite(s);
    if (suite.name() != std::string("Kernels")) continue;
    for (int t = 0; t < suite.total_test_count(); ++t) {
      const std::string name = suite.GetTestInfo(t)->name();
      tested.insert(name.substr(0, name.rfind('_', name.find('/'))));
    }
  }

#define REDSHANK_CHECK(kernel, Arguments) \
  EXPECT_TRUE(tested.contains(#kernel)) << #kernel " has no test.";
  REDSHANK_KERNELS(REDSHANK_CHECK)
  REDSHANK_DECODER_KERNELS(REDSHANK_CHECK)
  REDSHANK_IMAGE_KERNELS(REDSHANK_CHECK)
  REDSHANK_INTEGER_KERNELS(REDSHANK_CHECK)
  REDSHANK_LOW_BIT_KERNELS(REDSHANK_CHECK)
  REDSHANK_QUANTIZE_KERNELS(REDSHANK_CHECK)
  REDSHANK_ROUNDED_KERNELS(REDSHANK_CHECK)
#undef REDSHANK_CHECK
}

TEST(KernelList, StartsWithTheBaselineAndHoldsTheActiveTable) {
  const std::set<const Table*> tables(supported_kernels().begin(), supported_kernels().end());
  EXPECT_EQ(supported_kernels().front()->gemm, baseline::kTable.gemm);
  EXPECT_TRUE(tables.contains(&active_kernels()));
}

// The other tests run on whichever tables are dispatched, so they would pass with one left out.
TEST(KernelList, IsWhatTheProcessorIsKnownToRun) {
  const char* const expected = std::getenv("REDSHANK_EXPECTED_TABLES");
  if (expected == nullptr) GTEST_SKIP() << "REDSHANK_EXPECTED_TABLES is not set.";

  std::string names;
  for (const Table* table : supported_kernels()) {
    if (!names.empty()) names += ',';
    names += table->name;
  }
  EXPECT_EQ(names, expected);
}

}  // namespace
}  // namespace redshank::kernels
