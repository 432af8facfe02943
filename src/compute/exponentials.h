// Exponentials and logarithms of whole arrays, in place, for code that serves both float32 and
// float64. The float32 ones are vectorised.
#pragma once

#include <span>

#include "base/index.h"

namespace redshank::compute {

/// An exponential takes about as long as moving this many elements.
inline constexpr Index kCostOfExp = 4;

void take_exp(std::span<float> values);
void take_exp(std::span<double> values);

/// log(1 + x) for finite x >= 0, accurate however small x is.
void take_log1p(std::span<float> values);
void take_log1p(std::span<double> values);

/// x to the power of `exponent`, for x > 0.
void take_power(std::span<float> values, float exponent);
void take_power(std::span<double> values, double exponent);

}  // namespace redshank::compute
