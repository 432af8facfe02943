#include "gpu/driver.h"

#include <chrono>

#include "base/library.h"

namespace redshank::gpu {

double Driver::time(const std::function<void()>& enqueue) {
  finish();
  const auto start = std::chrono::steady_clock::now();
  enqueue();
  finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void* open_any_library(std::initializer_list<const char*> names) {
  std::string first_reason;
  for (const char* const name : names) {
    try {
      return system::open_library(name);
    } catch (const Error& error) {
      if (first_reason.empty()) first_reason = error.what();
    }
  }
  fail(ErrorCode::Fail, "No driver is installed. {}", first_reason);
}

}  // namespace redshank::gpu
