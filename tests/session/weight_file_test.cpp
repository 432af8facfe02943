#include "session/weight_file.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <string>

#include "base/draft_file.h"

namespace redshank {
namespace {

namespace fs = std::filesystem;
using compute::WeightStore;

class WeightFileTest : public testing::Test {
 protected:
  static constexpr std::uint64_t kKey = 7;

  WeightFileTest() { fs::create_directories(folder); }
  ~WeightFileTest() override { fs::remove_all(folder); }

  static const std::byte* get(WeightStore& store, char key, std::size_t size) {
    return store.get({key}, size,
                     [&](std::byte* data) { std::fill_n(data, size, std::byte(key)); });
  }

  void write(std::size_t size_of_b) {
    WeightStore store;
    get(store, 'a', 3);
    get(store, 'b', size_of_b);
    get(store, 'c', 0);
    write_weight_file(path, kKey, store, crew);
  }

  [[nodiscard]] std::string contents() const {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  void overwrite(const std::string& bytes) const { std::ofstream(path, std::ios::binary) << bytes; }

  /// Whether the file is taken. If it is, it must give what write() stored, with no filling.
  bool loads(std::size_t size_of_b, std::uint64_t key = kKey) {
    WeightStore store;
    if (!read_weight_file(path, key, store, crew)) return false;

    for (const auto& [name, size] : {std::pair{'a', std::size_t{3}}, {'b', size_of_b}, {'c', 0}}) {
      const std::byte* const data = get(store, name, size);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(data) % kCacheLine, 0);
      EXPECT_EQ(std::count(data, data + size, std::byte(name)), size);
    }
    EXPECT_EQ(store.fill_count(), 0);
    return true;
  }

  fs::path folder = fs::path(testing::TempDir()) / ("redshank-weights-" + std::to_string(getpid()));
  fs::path path = folder / "file";
  Crew crew{2};
};

TEST_F(WeightFileTest, PreloadsWhatWasWritten) {
  write(3'000'001);
  EXPECT_TRUE(loads(3'000'001));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(WeightFileTest, IsIgnoredWhenAbsentOrStale) {
  EXPECT_FALSE(loads(70));
  write(70);
  EXPECT_FALSE(loads(70, kKey + 1));
}

TEST_F(WeightFileTest, IsIgnoredWhenTruncatedAnywhere) {
  write(70);
  const std::string whole = contents();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    overwrite(whole.substr(0, size));
    EXPECT_FALSE(loads(70)) << size;
  }
}

TEST_F(WeightFileTest, IsIgnoredWhenAnyByteButPaddingChanges) {
  write(70);
  const std::string whole = contents();
  std::size_t taken = 0;
  for (std::size_t position = 0; position < whole.size(); ++position) {
    std::string bytes = whole;
    bytes[position] = static_cast<char>(~bytes[position]);
    overwrite(bytes);
    taken += loads(70) ? 1 : 0;
  }
  EXPECT_LT(taken, 3 * kCacheLine);
}

TEST_F(WeightFileTest, StaysIntactForItsReadersWhenReplaced) {
  write(100'000);
  WeightStore reader;
  ASSERT_TRUE(read_weight_file(path, kKey, reader, crew));

  write(1);
  EXPECT_EQ(get(reader, 'b', 100'000)[99'999], std::byte('b'));
  EXPECT_TRUE(loads(1));
}

TEST_F(WeightFileTest, IsLeftToAWriterThatHasBegun) {
  DraftFile rival(path);
  ASSERT_TRUE(rival.claim());

  write(70);
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(WeightFileTest, IsNotEmptiedByAWriterThatOpenedItsDraftEarlier) {
  DraftFile late(path);
  write(70);

  EXPECT_FALSE(late.claim());
  EXPECT_TRUE(loads(70));
}

TEST_F(WeightFileTest, TakesOverAnAbandonedDraft) {
  std::ofstream(folder / "file.draft") << std::string(10'000, 'x');
  write(70);

  EXPECT_TRUE(loads(70));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

}  // namespace
}  // namespace redshank
