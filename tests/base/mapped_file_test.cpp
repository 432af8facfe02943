#include "base/mapped_file.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/temporary_file.h"

namespace redshank {
namespace {

std::string_view contents(const MappedFile& file) {
  return {reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()};
}

void expect_refusal(const std::filesystem::path& path, const std::string& reason) {
  EXPECT_THAT(
      [&] { MappedFile{path}; },
      testing::Throws<Error>(testing::AllOf(
          testing::Property(&Error::code, ErrorCode::NoSuchFile),
          testing::Property(&Error::what, testing::HasSubstr(path.string() + ": " + reason)))));
}

TEST(MappedFile, ShowsTheFileEvenAfterItIsRemoved) {
  for (const std::string_view written : {"", "some bytes"}) {
    const MappedFile file(TemporaryFile(written).path());
    EXPECT_EQ(contents(file), written);
  }
}

TEST(MappedFile, ReleasedPagesComeBack) {
  const std::string written = std::string(200001, 'a') + "end";
  const MappedFile file(TemporaryFile(written).path());
  for (const auto range : {file.bytes(), file.bytes().subspan(70001, 5), file.bytes().last(0)}) {
    file.release(range);
    EXPECT_TRUE(contents(file) == written);
  }
}

TEST(MappedFile, IdentityChangesWithTheFileAlone) {
  const TemporaryFile file("one");
  const std::string identity = MappedFile(file.path()).identity();
  EXPECT_EQ(MappedFile(file.path()).identity(), identity);
  EXPECT_NE(MappedFile(TemporaryFile("one").path()).identity(), identity);
  file.write("other");
  EXPECT_NE(MappedFile(file.path()).identity(), identity);
}

TEST(MappedFile, SaysWhyAPathCannotBeOpened) {
  const TemporaryFile file("");
  std::filesystem::remove(file.path());
  expect_refusal(file.path().parent_path(), "it is a folder");
#ifdef _WIN32
  expect_refusal(file.path(), "File not found.");
  expect_refusal("NUL", "it is not a regular file");
#else
  expect_refusal(file.path(), "No such file");
  ASSERT_EQ(mkfifo(file.path().c_str(), S_IRUSR), 0);
  expect_refusal(file.path(), "it is not a regular file");
#endif
}

}  // namespace
}  // namespace redshank
