#include "base/process.h"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace redshank::system {

int process_id() noexcept { return getpid(); }

int thread_id() noexcept { return gettid(); }

std::tm local_time(std::time_t time) {
  std::tm local{};
  localtime_r(&time, &local);
  return local;
}

std::optional<std::string> environment_variable(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::vector<std::string> environment_names() {
  std::vector<std::string> names;
  for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    names.emplace_back(*entry, std::strcspn(*entry, "="));
  }
  return names;
}

}  // namespace redshank::system
