// The quantisation operators that have files of their own.
#pragma once

#include <memory>

#include "ops/operator.h"

namespace redshank::ops {

// packing.cpp
std::unique_ptr<Operator> make_pack(Setup& setup);
std::unique_ptr<Operator> make_unpack(Setup& setup);
std::unique_ptr<Operator> make_dequantize_packed(Setup& setup);

// quantized_products.cpp
std::unique_ptr<Operator> make_integer_product(Setup& setup);
std::unique_ptr<Operator> make_qlinear_product(Setup& setup);
std::unique_ptr<Operator> make_align_parameter(Setup& setup);

}  // namespace redshank::ops
