#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

namespace redshank {

/// A regular file, mapped read-only.
class MappedFile {
 public:
  /// Throws NoSuchFile, with the system's reason, if the file cannot be opened.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

  /// Text that changes whenever the file is written or replaced.
  [[nodiscard]] const std::string& identity() const { return identity_; }

  /// Takes the pages of `range` out of resident memory. They come back if they are read again.
  void release(std::span<const std::byte> range) const;

 private:
  std::span<const std::byte> bytes_;
  std::string identity_;
};

}  // namespace redshank
