#include "base/cpu.h"

#include <gtest/gtest.h>

#include <cfenv>

namespace redshank {
namespace {

float one_plus_a_little() {
  const volatile float little = 0x1p-30F;
  const volatile float sum = 1 + little;
  return sum;
}

TEST(StandardFloatMode, RoundsToNearestAndThenRestoresTheCallersMode) {
  std::fesetround(FE_UPWARD);
  float inside = 0;
  {
    const StandardFloatMode mode;
    inside = one_plus_a_little();
  }
  const float after = one_plus_a_little();
  std::fesetround(FE_TONEAREST);

  EXPECT_EQ(inside, 1);
  EXPECT_GT(after, 1);
}

}  // namespace
}  // namespace redshank
