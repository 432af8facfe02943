// To have the draft open for writing is to hold its lock, since the handle lets others only read.

#include "base/draft_file.h"

#include <cstring>
#include <utility>

#include "base/windows/win32.h"

namespace redshank {
namespace {

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(system::last_error());
}

}  // namespace

DraftFile::DraftFile(std::filesystem::path destination)
    : destination_(std::move(destination)), path_(path_for(destination_)), handle_(nullptr) {}

DraftFile::~DraftFile() {
  if (!claimed_) return;
  CloseHandle(handle_);
  DeleteFileW(path_.c_str());  // It fails if another writer has claimed the draft by now.
}

bool DraftFile::claim() {
  handle_ = CreateFileW(path_.c_str(), GENERIC_WRITE | DELETE, FILE_SHARE_READ, nullptr,
                        OPEN_ALWAYS, FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
  claimed_ = handle_ != INVALID_HANDLE_VALUE;
  check(claimed_ ? SetEndOfFile(handle_) : GetLastError() == ERROR_SHARING_VIOLATION);
  return claimed_;
}

void DraftFile::await_claim() {
  constexpr DWORD kMilliseconds = 10;
  while (!claim()) Sleep(kMilliseconds);
}

void DraftFile::flush() {
  DWORD written = 0;  // all of it, unless there is an error
  check(WriteFile(handle_, block_.data(), static_cast<DWORD>(block_.size()), &written, nullptr));
  block_.clear();
}

void DraftFile::publish() {
  flush();

  // It is renamed through its handle, so that nobody can claim it first. The name follows the
  // request in memory.
  const std::wstring name = system::full_path(destination_);
  const auto name_size = static_cast<DWORD>(name.size() * sizeof(wchar_t));
  std::vector<std::byte> memory(sizeof(FILE_RENAME_INFO) + name_size);
  auto* const request = new (memory.data()) FILE_RENAME_INFO{};
  request->ReplaceIfExists = TRUE;
  request->FileNameLength = name_size;
  std::memcpy(memory.data() + offsetof(FILE_RENAME_INFO, FileName), name.data(), name_size);
  check(SetFileInformationByHandle(handle_, FileRenameInfo, request,
                                   static_cast<DWORD>(memory.size())));

  CloseHandle(handle_);
  claimed_ = false;
}

}  // namespace redshank
