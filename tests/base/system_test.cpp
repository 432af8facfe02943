#include "base/system.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <span>
#include <thread>

#include "base/library.h"
#include "base/process.h"
#include "base/processors.h"
#include "base/scoped_variable.h"
#include "base/utf8_path.h"

namespace redshank::system {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

TEST(System, GivesZeroedPagesOrSaysWhatItRefused) {
  constexpr std::size_t kSize = 3'000'001;
  const std::span pages(static_cast<char*>(allocate_pages(kSize)), kSize);
  EXPECT_EQ(std::ranges::count(pages, 0), kSize);
  free_pages(pages.data(), kSize);

  EXPECT_THAT([] { allocate_pages(std::size_t{1} << 60U); },
              testing::ThrowsMessage<std::bad_alloc>(
                  testing::StrEq("The system refused 1152921504606846976 bytes.")));
}

TEST(System, DescribesAPlausibleMachine) {
  EXPECT_GE(memory_and_swap(), 256U << 20U);
  EXPECT_THAT(level2_cache_size(), AllOf(Ge(64U << 10U), Le(64U << 20U)));
  EXPECT_THAT(Affinity::current().cores(),
              AllOf(Ge(available_cores()), Le(std::thread::hardware_concurrency())));
}

TEST(System, NumbersEachThreadOfOneProcess) {
  std::jthread([process = process_id(), thread = thread_id()] {
    EXPECT_EQ(process_id(), process);
    EXPECT_NE(thread_id(), thread);
  }).join();
}

TEST(System, GivesVariablesInUtf8) {
  EXPECT_EQ(environment_variable("A_BIRD"), std::nullopt);
  for (const std::string& value : {std::string("鷸=🐦"), std::string(1000, 'a')}) {
    const ScopedVariable variable("A_BIRD", utf8_path(value));
    EXPECT_EQ(environment_variable("A_BIRD"), value);
    EXPECT_THAT(environment_names(), testing::Contains("A_BIRD"));
  }

  const ScopedVariable empty("A_BIRD", "");
  EXPECT_EQ(environment_variable("A_BIRD"), std::nullopt);
}

TEST(System, FindsWhatTheProgramIsLinkedTo) {
  EXPECT_NE(find_program_symbol("strlen"), nullptr);
  EXPECT_EQ(find_program_symbol("nothing_has_this_name"), nullptr);
}

TEST(System, FindsTheHashOfThisBuild) { EXPECT_GE(build_identity().size(), 16U); }

}  // namespace
}  // namespace redshank::system
