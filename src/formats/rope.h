#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "redshank/value.h"

namespace redshank::formats {

/// The bytes that a tensor's elements take in a file. They are not strings.
std::size_t stored_size(const Tensor& tensor);

/// The bytes of a file or of a protobuf message, among which tensors are referred to and not
/// copied. So the size of a message is known before its weights are read, and they are read only
/// once.
class Rope {
 public:
  using Sink = std::function<void(std::span<const std::byte>)>;

  void add_zeros(std::size_t count);

  /// Adds a tensor's elements: row-major, and packed if they have fewer than eight bits.
  void add_elements(Tensor tensor);

  // These add a field of a message.
  Rope& integer(std::uint32_t field, std::int64_t value);
  Rope& real(std::uint32_t field, float value);
  Rope& string(std::uint32_t field, std::string_view value);
  Rope& message(std::uint32_t field, Rope contents);

  [[nodiscard]] std::size_t size() const { return closed_size_ + tail_.size(); }

  /// Gives all the bytes to `sink`, in order. Pages of mapped files do not stay resident.
  void write(const Sink& sink) const;

 private:
  struct Strand {
    std::string bytes;
    Tensor elements;  // which follow those
  };

  std::vector<Strand> closed_;
  std::size_t closed_size_ = 0;
  std::string tail_;
};

}  // namespace redshank::formats
