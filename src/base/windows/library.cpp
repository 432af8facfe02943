#include "base/library.h"

#include <cstddef>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/windows/win32.h"

// It needs windows.h first.
#include <psapi.h>

namespace redshank::system {
namespace {

/// The library that this code is in. Its threads outlive every session, so it is pinned as it is
/// loaded, and FreeLibrary leaves it alone.
const HMODULE kOwnLibrary = [] {
  HMODULE library = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<const wchar_t*>(&build_identity), &library);
  return library;
}();

template <typename T>
const T* own_image_at(std::size_t offset) {
  return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(kOwnLibrary) + offset);
}

std::vector<HMODULE> loaded_modules() {
  std::vector<HMODULE> modules(64);
  while (true) {
    const auto room = static_cast<DWORD>(modules.size() * sizeof(HMODULE));
    DWORD needed = 0;
    EnumProcessModules(GetCurrentProcess(), modules.data(), room, &needed);
    modules.resize(needed / sizeof(HMODULE));
    if (needed <= room) return modules;
  }
}

}  // namespace

void* open_library(const std::filesystem::path& path) {
  // A bare name is searched for. Any other finds the libraries that it needs beside itself.
  const HMODULE library = path.has_parent_path() ? LoadLibraryExW(full_path(path).c_str(), nullptr,
                                                                  LOAD_WITH_ALTERED_SEARCH_PATH)
                                                 : LoadLibraryW(path.c_str());
  if (library == nullptr) {
    const std::string reason = last_error().message();
    fail(ErrorCode::Fail, "Failed to load library {}: {}.", path.string(), reason);
  }
  return library;
}

void close_library(void* library) noexcept { FreeLibrary(static_cast<HMODULE>(library)); }

void* find_symbol(void* library, const std::string& name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name.c_str()));
}

void* find_program_symbol(const std::string& name) {
  for (const HMODULE module : loaded_modules()) {
    if (void* const symbol = find_symbol(module, name)) return symbol;
  }
  return nullptr;
}

/// The hash is among the records for debuggers.
std::string build_identity() {
  const auto* const headers =
      own_image_at<IMAGE_NT_HEADERS>(own_image_at<IMAGE_DOS_HEADER>(0)->e_lfanew);
  const IMAGE_DATA_DIRECTORY list =
      headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_DEBUG];
  const std::span records(own_image_at<IMAGE_DEBUG_DIRECTORY>(list.VirtualAddress),
                          list.Size / sizeof(IMAGE_DEBUG_DIRECTORY));

  std::string identity;
  for (const IMAGE_DEBUG_DIRECTORY& record : records) {
    identity.append(own_image_at<char>(record.AddressOfRawData), record.SizeOfData);
  }
  return identity;
}

}  // namespace redshank::system
