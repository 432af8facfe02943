#pragma once

#include "compute/lines.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Max and Min pass NaN through. Sums and products of integers wrap. Their means truncate, and
/// their roots and logarithms truncate and saturate.
enum class ReduceKind {
  Sum,
  Mean,
  Max,
  Min,
  Product,
  L1,
  L2,
  SumSquare,
  LogSum,
  LogSumExp,
  Variance,
};

/// A reduction of real numbers in two stages: `parts` of equal parts of a line, and then `whole` of
/// their results.
struct ReduceStages {
  ReduceKind parts;
  ReduceKind whole;
};

ReduceStages stages_of(ReduceKind kind);

/// Reduces each line to one element: out[o * inner + i]. It serves every number type, and bool for
/// Max and Min.
class Reduce {
 public:
  Reduce(ReduceKind kind, ElementType type, const Lines& lines);

  [[nodiscard]] Index scratch_bytes() const;

  /// A Variance is taken about centres[o * inner + i], which the other kinds do without.
  void operator()(const void* in, void* out, void* scratch, Crew& crew,
                  const void* centres = nullptr) const;

 private:
  [[nodiscard]] bool is_tiled() const;

  ReduceKind kind_;
  ElementType type_;
  Lines lines_;
};

}  // namespace redshank::compute
