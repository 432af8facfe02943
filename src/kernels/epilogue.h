// An epilogue runs in two parts. The bias, an early residual and a clamp cost an instruction each,
// and happen in registers. Anything else is a second pass over the output while it is in L1.
#pragma once

#include "kernels/vec.h"

namespace redshank::kernels::REDSHANK_ISA {

/// The part of an epilogue that follows the bias and happens in registers.
struct RegisterEpilogue {
  explicit RegisterEpilogue(const Epilogue& epilogue)
      : residual(epilogue.residual_last ? nullptr : epilogue.residual.data),
        residual_stride(epilogue.residual.stride),
        clamps(epilogue.activation.kind == UnaryKind::Clamp),
        low(epilogue.activation.alpha),
        high(epilogue.activation.beta) {}

  /// Finishes the `lanes` sums that start at (row, column).
  [[nodiscard]] Vec operator()(Vec sums, Index row, Index column, Index lanes = kLanes) const {
    if (residual != nullptr) sums += load(residual + row * residual_stride + column, lanes);
    return clamps ? clamp(sums, low, high) : sums;
  }

  const float* residual;
  Index residual_stride;
  bool clamps;
  float low;
  float high;
};

inline Vec load_bias(const Epilogue& epilogue, Index column, Index lanes = kLanes) {
  return epilogue.bias != nullptr ? load(epilogue.bias + column, lanes) : Vec{};
}

/// Runs the second part over the window of `out` that starts at (row, column).
inline void finish_in_cache(const Epilogue& epilogue, Rows<float> out, Index row, Index column,
                            Index rows, Index columns) {
  float* const window = out.data + row * out.stride + column;

  const UnaryKind kind = epilogue.activation.kind;
  if (kind != UnaryKind::Identity && kind != UnaryKind::Clamp) {
    map({epilogue.activation, {window, out.stride}, {window, out.stride}, rows, columns});
  }

  const Rows<const float> residual = epilogue.residual;
  if (epilogue.residual_last && residual.data != nullptr) {
    zip({.kind = BinaryKind::Add,
         .a = {window, out.stride},
         .b = {residual.data + row * residual.stride + column, residual.stride},
         .out = {window, out.stride},
         .rows = rows,
         .columns = columns});
  }
}

}  // namespace redshank::kernels::REDSHANK_ISA
