#include "base/budget.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "base/crew.h"

namespace redshank {
namespace {

TEST(Budget, HoldsChargesUpToItsLimitAndGetsThemBack) {
  const auto budget = std::make_shared<Budget>(100);
  const Budget::Scope scope(budget.get());
  Charge first(60);
  EXPECT_THAT([] { return Charge(41); },
              testing::ThrowsMessage<std::bad_alloc>(testing::HasSubstr("60 of its limit of 100")));
  const Charge second(40);

  first = {};
  EXPECT_NO_THROW(first = Charge(60));
}

TEST(Budget, AppliesOnlyWithinItsScope) {
  const auto budget = std::make_shared<Budget>(0);
  {
    const Budget::Scope outer(budget.get());
    {
      const Budget::Scope inner(nullptr);
      EXPECT_NO_THROW(Charge{1});
    }
    EXPECT_THROW(Charge{1}, OverBudget);
  }
  EXPECT_NO_THROW(Charge{1});
}

TEST(Budget, FollowsALoopToTheWorkers) {
  const auto budget = std::make_shared<Budget>(0);
  const Budget::Scope scope(budget.get());
  std::vector<Budget*> seen(100'000);
  Crew(3).for_each(std::ssize(seen), [&](Index i, int) { seen[i] = Budget::current(); });
  EXPECT_THAT(seen, testing::Each(budget.get()));
}

}  // namespace
}  // namespace redshank
