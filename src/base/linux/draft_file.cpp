#include "base/draft_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <tuple>
#include <utility>

namespace redshank {
namespace {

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
      handle_(open_draft(path_)) {}

DraftFile::~DraftFile() {
  if (claimed_) unlink(path_.c_str());
  flock(handle_, LOCK_UN);  // A child that was forked meanwhile would keep the lock.
  close(handle_);
}

bool DraftFile::claim() {
  const int locked = flock(handle_, LOCK_EX | LOCK_NB);
  if (locked != 0 && errno == EWOULDBLOCK) return false;
  checked(locked);

  // The last holder of the lock may have published the file since it was opened here.
  struct stat opened{};
  struct stat named{};
  checked(fstat(handle_, &opened));
  claimed_ = lstat(path_.c_str(), &named) == 0 && named.st_ino == opened.st_ino;

  if (claimed_) checked(ftruncate(handle_, 0));
  return claimed_;
}

void DraftFile::await_claim() {
  while (true) {
    checked(TEMP_FAILURE_RETRY(flock(handle_, LOCK_EX)));
    if (claim()) return;
    close(std::exchange(handle_, open_draft(path_)));
  }
}

void DraftFile::flush() {
  for (std::span<const std::byte> rest = block_; !rest.empty();) {
    rest = rest.subspan(checked(TEMP_FAILURE_RETRY(write(handle_, rest.data(), rest.size()))));
  }
  block_.clear();
}

void DraftFile::publish() {
  flush();
  if (struct stat old{}; stat(destination_.c_str(), &old) == 0) {
    // Some file systems have no permissions to set.
    std::ignore = fchmod(handle_, old.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
  }
  checked(rename(path_.c_str(), destination_.c_str()));
  claimed_ = false;
}

}  // namespace redshank
