#include "base/draft_file.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/temporary_file.h"

namespace redshank {
namespace {

namespace fs = std::filesystem;

class Drafts : public testing::Test {
 protected:
  static void publish(DraftFile& draft, std::string_view contents) {
    draft.append(std::as_bytes(std::span(contents)));
    draft.publish();
  }

  [[nodiscard]] std::string contents() const {
    std::ifstream stream(file.path(), std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

  TemporaryFile file{"old"};
  fs::path draft_path = DraftFile::path_for(file.path());
};

TEST_F(Drafts, LeaveNoTraceUnlessPublished) {
  {
    DraftFile draft(file.path());
    ASSERT_TRUE(draft.claim());
    draft.append(std::as_bytes(std::span("new")));
    draft.flush();
  }
  EXPECT_EQ(contents(), "old");
  EXPECT_FALSE(fs::exists(draft_path));
}

TEST_F(Drafts, KeepNothingOfOneThatWasAbandoned) {
  std::ofstream(draft_path) << "the start of something longer";
  DraftFile draft(file.path());
  ASSERT_TRUE(draft.claim());
  publish(draft, "new\n");
  EXPECT_EQ(contents(), "new\n");
  EXPECT_FALSE(fs::exists(draft_path));
}

TEST_F(Drafts, HaveOneWriterAtATime) {
  std::jthread waiter;
  {
    DraftFile first(file.path());
    ASSERT_TRUE(first.claim());
    EXPECT_FALSE(DraftFile(file.path()).claim());

    waiter = std::jthread([&] {
      DraftFile second(file.path());
      second.await_claim();
      publish(second, "second");
    });
    publish(first, std::string(5'000'000, 'a'));
  }
  waiter.join();
  EXPECT_EQ(contents(), "second");
}

TEST_F(Drafts, NeedAFolder) {
  EXPECT_THROW(DraftFile(file.path() / "below").await_claim(), std::system_error);
}

}  // namespace
}  // namespace redshank
