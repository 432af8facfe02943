#include "session/draft_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace redshank {
namespace {

template <typename Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

}  // namespace

DraftFile::DraftFile(std::filesystem::path destination)
    : destination_(std::move(destination)),
      path_(destination_.native() + ".draft"),
      descriptor_(checked(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644))) {}

DraftFile::~DraftFile() {
  if (claimed_) unlink(path_.c_str());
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

void DraftFile::write_at(std::size_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const std::size_t written = checked(TEMP_FAILURE_RETRY(
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset))));
    offset += written;
    bytes = bytes.subspan(written);
  }
}

void DraftFile::publish() {
  checked(rename(path_.c_str(), destination_.c_str()));
  claimed_ = false;
}

}  // namespace redshank
