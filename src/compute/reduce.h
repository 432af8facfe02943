#pragma once

#include "compute/lines.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// Max and Min pass NaN through. Sums and products of integers wrap, and their means truncate.
enum class ReduceKind { Sum, Mean, Max, Min, Product, L2, Variance };

/// Reduces each line to one element: out[o * inner + i]. It serves every number type, and bool.
class Reduce {
 public:
  Reduce(ReduceKind kind, ElementType type, const Lines& lines);

  [[nodiscard]] Index scratch_bytes() const;

  /// A Variance is taken about centres[o * inner + i], which the other kinds do without.
  void operator()(const void* in, void* out, void* scratch, Crew& crew,
                  const void* centres = nullptr) const;

 private:
  [[nodiscard]] bool is_vectorised() const;

  ReduceKind kind_;
  ElementType type_;
  Lines lines_;
};

}  // namespace redshank::compute
