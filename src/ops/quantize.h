// What the quantisation operators share with one another and with the passes.
//
// These internal operators work on bytes, which they read and write in constant codings:
//
//   Lookup                      Any function of one code. "table" has the result for each byte.
//   QuantizedAdd, Sub and Mul   What DequantizeLinear, the operator and QuantizeLinear give,
//                               bit for bit, held to the codes from "least" to "most".
//   QuantizedAveragePool        The same, but from an exact sum.
//   QuantizedGlobalAveragePool
#pragma once

#include <memory>

#include "kernels/quantize.h"
#include "ops/operator.h"

namespace redshank::ops {

/// An attribute of a Conv of whole numbers, which rules out any algorithm but plain sums.
inline constexpr std::string_view kExactSums = "exact_sums";

inline ElementType type_of(const kernels::ByteCoding& coding) {
  return coding.is_signed ? ElementType::Int8 : ElementType::UInt8;
}

/// The coding of an internal operator's operand: "a" or "b" for an input, and "y" for the output.
kernels::ByteCoding read_coding(const Node& node, const std::string& operand);
void write_coding(Node& node, const std::string& operand, const kernels::ByteCoding& coding);

/// Whether a scale or a zero point is left out, or is proved to be a scalar or a vector of one.
bool is_single(const Edge* parameter);

// packing.cpp
std::unique_ptr<Operator> make_pack(Setup& setup);
std::unique_ptr<Operator> make_unpack(Setup& setup);
std::unique_ptr<Operator> make_dequantize_packed(Setup& setup);

// quantized_products.cpp
std::unique_ptr<Operator> make_integer_product(Setup& setup);
std::unique_ptr<Operator> make_qlinear_product(Setup& setup);
std::unique_ptr<Operator> make_align_parameter(Setup& setup);
std::unique_ptr<Operator> make_exact_matmul(Setup& setup);

}  // namespace redshank::ops
