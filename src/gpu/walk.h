// The host's side of kernels/walk.kernel: a thread for each element of a shape.
#pragma once

#include <vector>

#include "base/layout.h"
#include "gpu/context.h"

namespace redshank::gpu {

class Walk {
 public:
  /// `strides` has an entry for each operand. Neighbouring threads follow the first one's memory.
  Walk(const Extents& shape, std::span<const Extents> strides);
  Walk(const Extents& shape, std::initializer_list<Extents> strides)
      : Walk(shape, std::span(strides)) {}

  /// The strides of an operand that is no array, but the place on one axis.
  static Extents counter(std::size_t rank, std::size_t axis);

  /// An operand's stride on the innermost axis.
  [[nodiscard]] Index step(std::size_t operand) const { return strides_[operand]; }

  /// Whether that axis, and all of the operand's other strides, are multiples of `count`.
  [[nodiscard]] bool divides(std::size_t operand, Index count) const;

  /// Counts in elements that are `count` times as wide. Every operand must be contiguous, and be
  /// divided by that.
  void widen(Index count);

  // Add an operand that the kernel takes four at a time.
  void read4(Launch& launch, std::string name, std::size_t operand, const void* address) const;
  void write4(Launch& launch, std::string name, std::size_t operand, void* address) const;

  /// A thread takes `span` elements.
  void run(Context& context, Launch launch, Index span = 1) const;

 private:
  std::size_t operands_;
  Extents extents_;                 // innermost first
  SmallVector<Index, 16> strides_;  // of each operand, for each of those
};

}  // namespace redshank::gpu
