// IntegerLinear and IntegerConv, the internal products of eight-bit codes with constant weights.
//
// IntegerLinear multiplies x, of any rank from 1, by weights (K, N). IntegerConv has Conv's shapes
// and attributes, on one to three spatial axes, and its padding reads as the zero point. Both take
//
//   sum = the exact sum of (x - x_zero_point) * (w - w_zero_point) + integer_bias, modulo 2^32
//
// and the type of the output says what becomes of that:
//
//   int32    sum. There are no scales, bias, residual or activation.
//   float32  epilogue(float(sum) * (x_scale * w_scale)), with the epilogue of ops/epilogue.h.
//   codes    saturate(round_to_even(float(sum) * (x_scale * w_scale / y_scale)) + y_zero_point), in
//            float32, if there is no bias, no residual and no activation but Clamp, which narrows
//            the range. Otherwise the float32 result, quantised as QuantizeLinear does.
#pragma once

#include "ops/epilogue.h"

namespace redshank::ops {

/// All after the weights may be left out. A zero point is then 0, and a scale 1.
enum IntegerInput : std::uint8_t {
  kIntegerX,           // uint8 or int8
  kIntegerWeights,     // constant uint8 or int8
  kIntegerFloatBias,   // float32 (N), added after scaling
  kIntegerResidual,    // float32, as for Linear and Conv
  kIntegerXZeroPoint,  // a single value of x's type, which may be computed
  kIntegerWZeroPoint,  // constant, of the weights' type: single or (N)
  kIntegerXScale,      // a single float32, which may be computed
  kIntegerWScale,      // constant float32: single or (N)
  kIntegerBias,        // constant int32 (N), added to the exact sum
  kIntegerInputCount,
};

static_assert(kIntegerFloatBias == kBiasInput && kIntegerResidual == kResidualInput);

/// The attributes that say what the output holds. Only codes have a scale and a zero point.
struct IntegerOutput {
  ElementType type = ElementType::Int32;  // int32, float32, uint8 or int8
  float scale = 1;                        // positive
  Index zero_point = 0;
};

inline IntegerOutput read_integer_output(const Node& node) {
  const Attributes& attributes = node.attributes;
  return {static_cast<ElementType>(
              attributes.get<Index>("output_type", static_cast<Index>(ElementType::Int32))),
          attributes.get<float>("y_scale", 1), attributes.get<Index>("y_zero_point", 0)};
}

inline void write_integer_output(Node& node, const IntegerOutput& output) {
  node.attributes.set("output_type", static_cast<Index>(output.type));
  node.attributes.set("y_scale", output.scale);
  node.attributes.set("y_zero_point", output.zero_point);
}

}  // namespace redshank::ops
