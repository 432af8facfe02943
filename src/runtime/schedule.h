// A segment, bound to the shapes of its imports: the steps to run, and where their operands are.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ops/operator.h"

namespace redshank::runtime {

/// An operand's address, as a number of bytes from a base that each run supplies.
struct Address {
  // The bases are these, then the segment's imports, then its exports.
  static constexpr std::size_t kAbsolute = 0;
  static constexpr std::size_t kArena = 1;
  static constexpr std::size_t kDeviceArena = 2;
  static constexpr std::size_t kFloat16Arena = 3;  // on the device too
  static constexpr std::size_t kFirstImport = 4;

  [[nodiscard]] bool is_in_arena() const { return base >= kArena && base < kFirstImport; }

  std::size_t base = kAbsolute;
  std::intptr_t offset = 0;
};

struct Task {
  ops::Step step;
  const Node* node;
  std::size_t first_address;  // of its inputs, then its outputs, then its scratch
  std::size_t inputs;
  std::size_t outputs;
  bool on_device;  // or a transfer
};

struct Schedule {
  /// The imports' shapes, strides and memories, and the elements of those that decide shapes.
  std::vector<Index> key;

  std::vector<Task> tasks;
  std::vector<Address> addresses;
  std::vector<Layout> exports;
  std::vector<Tensor> computed;                            // at bind, and read by steps
  std::array<Index, Address::kFirstImport> arena_bytes{};  // by base
  std::uint64_t serial = 0;                                // of the bind that made it

  /// Only under AddressSanitizer: for each address, the offset and size of its block of the arena.
  std::vector<std::pair<Index, Index>> bounds;
};

}  // namespace redshank::runtime
