#include "base/windows/win32.h"

#include <array>

#include "base/text.h"

namespace redshank::system {
namespace {

class Category : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "Windows"; }

  /// One line with no full stop, like those of errno.
  [[nodiscard]] std::string message(int code) const override {
    constexpr DWORD kFlags =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    std::array<wchar_t, 512> buffer{};
    const std::wstring_view line(
        buffer.data(),
        FormatMessageW(kFlags, nullptr, code, 0, buffer.data(), buffer.size(), nullptr));
    if (line.empty()) return text("Error {} of Windows", code);
    return to_utf8(line.substr(0, line.find_last_not_of(L". \r\n") + 1));
  }
};

const Category kCategory;

}  // namespace

std::string to_utf8(std::wstring_view wide) {
  // A unit of UTF-16 takes three bytes at most.
  std::string narrow(3 * wide.size(), '\0');
  narrow.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()),
                                    narrow.data(), static_cast<int>(narrow.size()), nullptr,
                                    nullptr));
  return narrow;
}

std::error_code last_error() { return {static_cast<int>(GetLastError()), kCategory}; }

OwnedHandle open_shared(const std::filesystem::path& path, DWORD access) {
  const HANDLE handle =
      CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                  nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return OwnedHandle(handle != INVALID_HANDLE_VALUE ? handle : nullptr);
}

std::wstring full_path(const std::filesystem::path& path) {
  return filled_by([&](wchar_t* buffer, DWORD room) {
    return GetFullPathNameW(path.c_str(), room, buffer, nullptr);
  });
}

}  // namespace redshank::system
