// Windows's own header, and its conventions: UTF-16, handles and GetLastError.
#pragma once

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

namespace redshank::system {

std::string to_utf8(std::wstring_view wide);

/// Its message is in UTF-8, where std::system_category's is in the user's code page.
std::error_code last_error();

struct HandleCloser {
  void operator()(HANDLE handle) const noexcept { CloseHandle(handle); }
};
using OwnedHandle = std::unique_ptr<void, HandleCloser>;

/// Opens an existing file or folder, and keeps nobody else from it. Null on failure.
OwnedHandle open_shared(const std::filesystem::path& path, DWORD access);

/// The text from a function that takes a buffer and its size, and returns either the length that it
/// wrote or the size that it needs. Empty on failure.
template <typename Fill>
std::wstring filled_by(const Fill& fill) {
  std::wstring result(MAX_PATH, L'\0');
  while (true) {
    const auto room = static_cast<DWORD>(result.size());
    result.resize(fill(result.data(), room));
    if (result.size() < room) return result;
  }
}

/// std::filesystem::absolute would take a backslash from the start of a network path.
std::wstring full_path(const std::filesystem::path& path);

}  // namespace redshank::system
