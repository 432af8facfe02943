#include "base/links.h"

#include "base/windows/win32.h"

namespace redshank::system {

namespace fs = std::filesystem;

fs::path real_path(const fs::path& path, std::error_code& error) {
  const OwnedHandle file = open_shared(path, 0);
  const std::wstring real = filled_by([&](wchar_t* buffer, DWORD room) {
    return file ? GetFinalPathNameByHandleW(file.get(), buffer, room, VOLUME_NAME_DOS) : 0;
  });
  error = real.empty() ? last_error() : std::error_code();
  return real;
}

fs::path link_target(const fs::path& path, std::error_code& error) {
  const DWORD attributes = GetFileAttributesW(path.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES || (attributes & FILE_ATTRIBUTE_REPARSE_POINT) == 0) {
    error = std::make_error_code(std::errc::invalid_argument);
    return {};
  }

  // Files that are kept in a cloud have that attribute too, but lead only to themselves.
  fs::path target = real_path(path, error);
  if (!error && target == real_path(("." / path).parent_path(), error) / path.filename()) {
    error = std::make_error_code(std::errc::invalid_argument);
  }
  return target;
}

}  // namespace redshank::system
