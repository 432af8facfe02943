#pragma once

#include <array>
#include <cstddef>
#include <cstdio>
#include <new>

namespace redshank::system {

/// The system has no pages to give. The message lies within this, as there may be no memory for it.
class Refusal : public std::bad_alloc {
 public:
  explicit Refusal(std::size_t size) {
    std::snprintf(message_.data(), message_.size(), "The system refused %zu bytes.", size);
  }
  [[nodiscard]] const char* what() const noexcept override { return message_.data(); }

 private:
  std::array<char, 64> message_{};
};

}  // namespace redshank::system
