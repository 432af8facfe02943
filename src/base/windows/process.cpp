#include "base/process.h"

#include <cwchar>

#include "base/windows/win32.h"

namespace redshank::system {

int process_id() noexcept { return static_cast<int>(GetCurrentProcessId()); }

int thread_id() noexcept { return static_cast<int>(GetCurrentThreadId()); }

std::tm local_time(std::time_t time) {
  std::tm local{};
  localtime_s(&local, &time);
  return local;
}

std::optional<std::string> environment_variable(const char* name) {
  const std::filesystem::path wide_name(name);
  const std::wstring value = filled_by([&](wchar_t* buffer, DWORD room) {
    return GetEnvironmentVariableW(wide_name.c_str(), buffer, room);
  });
  if (value.empty()) return std::nullopt;
  return to_utf8(value);
}

std::vector<std::string> environment_names() {
  const auto release = [](wchar_t* block) { FreeEnvironmentStringsW(block); };
  const std::unique_ptr<wchar_t, decltype(release)> block(GetEnvironmentStringsW());

  std::vector<std::string> names;
  for (const wchar_t* entry = block.get(); entry != nullptr && *entry != L'\0';
       entry += std::wcslen(entry) + 1) {
    names.push_back(to_utf8({entry, std::wcscspn(entry, L"=")}));
  }
  return names;
}

}  // namespace redshank::system
