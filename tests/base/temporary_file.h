#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string_view>

#include "base/text.h"

namespace redshank {

/// A file that is removed when this is destroyed.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view contents)
      : path_(text("{}redshank-{}-{}", testing::TempDir(), getpid(), static_cast<void*>(this))) {
    write(contents);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void write(std::string_view contents) const {
    std::ofstream(path_, std::ios::binary) << contents;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace redshank
