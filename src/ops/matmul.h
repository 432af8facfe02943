// The parts of MatMul and Linear that attention and the quantised products are also made of.
#pragma once

#include "ops/operator.h"

namespace redshank::ops {

/// The shape of a product, by NumPy's rules. Absent if the two cannot be multiplied.
std::optional<Shape> product_shape(Shape a, Shape b);

/// The shape that a product broadcasts to with the residual, if the node has one.
Shape with_residual(const Inference& in, const Shape& product);

/// The shape of input 0 times a matrix that is as deep as input 1, broadcast with the residual.
Shape linear_shape(const Inference& in, Dim columns);

/// Reads input 0 as a row of `depth` for each row of output 0, which the residual may have
/// multiplied. Gives their number.
Index broadcast_rows(Binding& binding, Index depth);

/// Asks for an input whose last axis is contiguous, whatever the others do.
const Layout& contiguous_rows(Binding& binding, std::size_t i);

/// Reads `matrices`, of rank 2 or more, as a stack with the leading axes `stack`.
Layout stacked(const Layout& matrices, std::span<const Index> stack);

/// The shape rule of MatMul.
void infer_product(Inference& in);

/// The operands of c = a * b, as stacks of matrices with the same leading axes.
struct ProductLayouts {
  Layout a;
  Layout b;
  Layout c;
};

/// Asks for inputs 0 and 1 and output 0 as compute::BatchedMatMul takes them.
ProductLayouts bind_product(Binding& binding);

}  // namespace redshank::ops
