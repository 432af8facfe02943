#include "base/mapped_file.h"

#include "base/error.h"
#include "base/windows/win32.h"

namespace redshank {
namespace {

[[noreturn]] void fail_to(std::string_view verb, ErrorCode code,
                          const std::filesystem::path& path) {
  const std::string reason = system::last_error().message();
  fail(code, "Cannot {} {}: {}.", verb, path.string(), reason);
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  const system::OwnedHandle file = system::open_shared(path, GENERIC_READ);
  if (!file) fail_to("open", ErrorCode::NoSuchFile, path);
  if (GetFileType(file.get()) != FILE_TYPE_DISK) {
    fail(ErrorCode::NoSuchFile, "Cannot open {}: it is not a regular file.", path.string());
  }

  BY_HANDLE_FILE_INFORMATION status{};
  FILE_BASIC_INFO times{};
  if (!GetFileInformationByHandle(file.get(), &status) ||
      !GetFileInformationByHandleEx(file.get(), FileBasicInfo, &times, sizeof times)) {
    fail_to("open", ErrorCode::NoSuchFile, path);
  }
  if ((status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
    fail(ErrorCode::NoSuchFile, "Cannot open {}: it is a folder, not a file.", path.string());
  }

  const std::size_t size = std::size_t{status.nFileSizeHigh} << 32U | status.nFileSizeLow;
  identity_ =
      text("{} {}.{} {} {} {}", status.dwVolumeSerialNumber, status.nFileIndexHigh,
           status.nFileIndexLow, size, times.LastWriteTime.QuadPart, times.ChangeTime.QuadPart);

  if (size == 0) return;
  const system::OwnedHandle mapping(
      CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr));
  const void* const data =
      mapping ? MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, size) : nullptr;
  if (data == nullptr) fail_to("map", ErrorCode::Fail, path);
  bytes_ = {static_cast<const std::byte*>(data), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) UnmapViewOfFile(bytes_.data());
}

void MappedFile::release(std::span<const std::byte> range) const {
  // Unlocking pages that are not locked takes them out of the working set.
  VirtualUnlock(const_cast<std::byte*>(range.data()), range.size());
}

}  // namespace redshank
