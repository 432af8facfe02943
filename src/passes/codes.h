// The questions that patterns ask about tensors of eight-bit codes.
#pragma once

#include <optional>

#include "ops/quantize.h"
#include "passes/rewriter.h"

namespace redshank::passes {

/// The DequantizeLinear that makes `edge`, if it takes bytes to float32, not in blocks.
const Node* dequantizer(const Edge* edge);

/// Whether a QuantizeLinear or a DequantizeLinear has one scale and one zero point.
bool is_per_tensor(const Node& node);

/// The axis that the scales of a DequantizeLinear lie along. Its input's rank must be known.
std::size_t scale_axis(const Node& node);

/// The coding of a QuantizeLinear or a DequantizeLinear between bytes and float32, if it is one
/// constant. Its scale is positive, and so far from overflow and underflow that codes keep their
/// order and survive a round trip.
std::optional<kernels::ByteCoding> coding_of(const Node& node);

/// The same for a QuantizeLinear alone.
std::optional<kernels::ByteCoding> quantization_of(const Node& node);

/// Bytes, and what they stand for.
struct Coded {
  Edge* codes;
  kernels::ByteCoding coding;
};

/// What `edge` is the dequantised form of.
std::optional<Coded> as_coded(const Edge* edge);

/// The value of a zero point that is left out, or is one constant.
std::optional<Index> known_zero_point(const Edge* edge);

Edge* code_constant(Rewriter& rewriter, Index code, ElementType type);

/// Whether this is an IntegerLinear or an IntegerConv.
bool is_integer_product(const Node& node);

/// The least and the most code that a Lookup gives, if all that it does is to hold codes to them.
std::optional<std::pair<std::int32_t, std::int32_t>> as_code_clamp(const Node& node);

}  // namespace redshank::passes
