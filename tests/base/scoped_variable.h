#pragma once

#include <cstdlib>
#include <filesystem>
#include <utility>

namespace redshank {

/// An environment variable that lasts as long as this does. Paths have the system's encoding.
class ScopedVariable {
 public:
  ScopedVariable(std::filesystem::path name, const std::filesystem::path& value)
      : name_(std::move(name)) {
#ifdef _WIN32
    _wputenv_s(name_.c_str(), value.c_str());
#else
    setenv(name_.c_str(), value.c_str(), 1);
#endif
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

  ~ScopedVariable() {
#ifdef _WIN32
    _wputenv_s(name_.c_str(), L"");
#else
    unsetenv(name_.c_str());
#endif
  }

 private:
  std::filesystem::path name_;
};

}  // namespace redshank
