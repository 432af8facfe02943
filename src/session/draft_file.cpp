#include "session/draft_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <tuple>
#include <utility>

namespace redshank {
namespace {

/// A file that is written in whole huge pages can be cached in them, and is then far quicker to
/// map.
constexpr std::size_t kBlockSize = std::size_t{2} << 20U;

template <typename Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

int open_draft(const std::filesystem::path& path) {
  return checked(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644));
}

}  // namespace

DraftFile::DraftFile(std::filesystem::path destination)
    : destination_(std::move(destination)),
      path_(path_for(destination_)),
      descriptor_(open_draft(path_)) {}

DraftFile::~DraftFile() {
  if (claimed_) unlink(path_.c_str());
  flock(descriptor_, LOCK_UN);  // A child that was forked meanwhile would keep the lock.
  close(descriptor_);
}

bool DraftFile::claim() {
  const int locked = flock(descriptor_, LOCK_EX | LOCK_NB);
  if (locked != 0 && errno == EWOULDBLOCK) return false;
  checked(locked);

  // The last holder of the lock may have published the file since it was opened here.
  struct stat opened{};
  struct stat named{};
  checked(fstat(descriptor_, &opened));
  claimed_ = lstat(path_.c_str(), &named) == 0 && named.st_ino == opened.st_ino;

  if (claimed_) checked(ftruncate(descriptor_, 0));
  return claimed_;
}

void DraftFile::await_claim() {
  while (true) {
    checked(TEMP_FAILURE_RETRY(flock(descriptor_, LOCK_EX)));
    if (claim()) return;
    close(std::exchange(descriptor_, open_draft(path_)));
  }
}

void DraftFile::append(std::span<const std::byte> bytes) {
  block_.reserve(kBlockSize);
  while (!bytes.empty()) {
    if (block_.size() == kBlockSize) flush();
    const auto part = bytes.first(std::min(bytes.size(), kBlockSize - block_.size()));
    block_.insert(block_.end(), part.begin(), part.end());
    bytes = bytes.subspan(part.size());
  }
}

void DraftFile::align(std::size_t alignment) {
  block_.resize(block_.size() + (-block_.size() % alignment));
}

void DraftFile::flush() {
  for (std::span<const std::byte> rest = block_; !rest.empty();) {
    rest = rest.subspan(checked(TEMP_FAILURE_RETRY(write(descriptor_, rest.data(), rest.size()))));
  }
  block_.clear();
}

void DraftFile::publish() {
  flush();
  if (struct stat old{}; stat(destination_.c_str(), &old) == 0) {
    // Some file systems have no permissions to set.
    std::ignore = fchmod(descriptor_, old.st_mode & ACCESSPERMS);
  }
  checked(rename(path_.c_str(), destination_.c_str()));
  claimed_ = false;
}

}  // namespace redshank
