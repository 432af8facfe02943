// The passes that follow analysis, in the order in which compile() runs them.
#pragma once

#include "passes/rewriter.h"

namespace redshank::passes {

/// Computes each thing once.
void merge_repeats(Rewriter& rewriter);

/// Removes what does nothing, and joins what can be one.
void simplify(Rewriter& rewriter);

/// Has the operators that only move elements move eight-bit codes in place of floats.
void move_codes(Rewriter& rewriter);

/// Gives the operators of a quantised region their forms on codes.
void lower_quantized(Rewriter& rewriter);

/// Keeps quantised weights packed in products with float activations, and in tied embeddings.
void lower_low_bit(Rewriter& rewriter);

/// Recognises activations and normalisations that exporters spell out.
void fuse_functions(Rewriter& rewriter);

void fuse_attention(Rewriter& rewriter);

/// Gives products with constant weights their internal forms, which pack those weights.
void lower_products(Rewriter& rewriter);

/// Moves biases, scales, residuals, activations and quantisation into those and into the integer
/// products, and merges those that share an input.
void fuse_products(Rewriter& rewriter);

/// Folds squeeze-and-excite into weights, and runs the convolutions around a depthwise one depth
/// first.
void fuse_blocks(Rewriter& rewriter);

/// Joins what is left of the elementwise operators into formulas.
void fuse_formulas(Rewriter& rewriter);

}  // namespace redshank::passes
