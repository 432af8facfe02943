// A chain of elementwise float32 operations, evaluated block by block so that what lies between
// them stays in L1.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "compute/strided_loop.h"
#include "kernels/kernels.h"

namespace redshank::compute {

/// Values are numbered: first the inputs, then each instruction's result. The last is the output.
struct Formula {
  struct Instruction {
    std::variant<kernels::Unary, kernels::BinaryKind> function;
    std::size_t a = 0;
    std::size_t b = 0;  // of a binary function
  };

  std::size_t inputs = 0;
  std::vector<Instruction> instructions{};
};

/// A formula, applied to operands of particular layouts.
class Pointwise {
 public:
  /// strides[0] is the output's, which must be contiguous along its innermost axis, and the rest
  /// are the inputs'. The formula must outlive this.
  Pointwise(const Formula& formula, const Extents& shape, std::span<const Extents> strides,
            int threads);

  [[nodiscard]] Index scratch_bytes() const;

  /// The output may be the same memory as an input of the same layout.
  void operator()(std::span<void* const> inputs, float* output, void* scratch, Crew& crew) const;

 private:
  void evaluate(const StridedLoop::Block& block, std::span<void* const> inputs, float* output,
                float* scratch) const;

  const Formula* formula_;
  StridedLoop loop_;
  Index seat_floats_ = 0;
  int threads_;
};

}  // namespace redshank::compute
