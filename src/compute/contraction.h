// Sums of products of any number of tensors, whose axes are matched by labels.
//
// Operands are contracted in pairs, each time the pair that leaves the fewest elements. A pair is a
// stack of matrix products, which reads its operands in place wherever their strides allow.
#pragma once

#include <variant>
#include <vector>

#include "compute/copy.h"
#include "compute/matmul.h"
#include "compute/reduce.h"

namespace redshank::compute {

using Label = int;
using Labels = SmallVector<Label>;

/// A label for each axis. One that an input repeats takes its diagonal, and one that the output
/// lacks is summed over. The axes of one label have one size, or else the size 1.
struct Subscripts {
  std::vector<Labels> inputs;
  Labels output;
};

/// The strides that read an operand along `wanted`: zero where it has no such axis.
Extents strides_along(const Labels& wanted, const Labels& labels, const Layout& operand);

class Contraction {
 public:
  /// For one of kProductTypes, and an output that is not empty.
  Contraction(ElementType type, const Subscripts& subscripts, std::span<const Layout> inputs,
              int threads);

  /// The order in which the output is dense.
  [[nodiscard]] const AxisOrder& output_order() const { return output_order_; }

  [[nodiscard]] Index scratch_bytes() const { return checked_add(terms_bytes_, stage_bytes_); }
  [[nodiscard]] double flops() const { return flops_; }

  void operator()(std::span<void* const> inputs, void* output, void* scratch, Crew& crew) const;

 private:
  class Planner;

  /// Where a term lies. `at` is an input's number, or a count of bytes into the scratch.
  struct Place {
    enum class Area { Input, Scratch, Output, Zero };

    Area area = Area::Zero;
    Index at = 0;
  };

  /// result = a, sums of a, a * b elementwise, or a * b as matrices.
  struct Stage {
    std::variant<Copy, Reduce, StridedLoop, BatchedMatMul> work;
    Place a;
    Place b;
    Place result;
  };

  ElementType type_;
  std::vector<Stage> stages_;
  AxisOrder output_order_;
  Index terms_bytes_ = 0;
  Index stage_bytes_ = 0;
  double flops_ = 0;
};

}  // namespace redshank::compute
