// The equation of an Einsum.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compute/contraction.h"

namespace redshank::ops {

class Equation {
 public:
  /// Throws unless it is well formed, and has a term for each of `operands`.
  Equation(std::string_view equation, std::size_t operands);

  /// A label for each axis of operands of these ranks, and of the output. Ellipses are aligned at
  /// their ends, as shapes are when they broadcast. Throws if a term does not suit its rank.
  [[nodiscard]] compute::Subscripts subscripts(std::span<const std::size_t> ranks) const;

 private:
  // Letters, and at most one '.' for an ellipsis.
  std::vector<std::string> inputs_;
  std::string output_;
};

}  // namespace redshank::ops
