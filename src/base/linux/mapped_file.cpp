#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace redshank {
namespace {

struct Descriptor {
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }

  int number;
};

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file.number < 0 || fstat(file.number, &status) != 0) {
    const std::string reason = last_error();
    fail(ErrorCode::NoSuchFile, "Cannot open {}: {}.", path.string(), reason);
  }
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::NoSuchFile, "Cannot open {}: it is {}.", path.string(),
         S_ISDIR(status.st_mode) ? "a folder, not a file" : "not a regular file");
  }

  identity_ = text("{} {} {} {}.{} {}.{}", status.st_dev, status.st_ino, status.st_size,
                   status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                   status.st_ctim.tv_nsec);

  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return;
  const void* const data = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.number, 0);
  if (data == MAP_FAILED) {
    const std::string reason = last_error();
    fail(ErrorCode::Fail, "Cannot map {}: {}.", path.string(), reason);
  }
  bytes_ = {static_cast<const std::byte*>(data), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::span<const std::byte> range) const {
  // A fault maps this much around it, so the range's neighbours came in with it.
  constexpr std::size_t kFaultAround = std::size_t{64} * 1024;
  const auto offset = static_cast<std::size_t>(range.data() - bytes_.data());
  const std::size_t first = offset / kFaultAround * kFaultAround;
  const std::size_t last = std::min(offset + range.size(), bytes_.size());
  madvise(const_cast<std::byte*>(bytes_.data()) + first, last - first, MADV_DONTNEED);
}

}  // namespace redshank
