#pragma once

#include <span>

#include "base/index.h"

namespace redshank::compute {

/// The determinant of a dense square matrix, which is overwritten. It is found by elimination with
/// partial pivoting.
double determinant(std::span<double> matrix, Index side);

}  // namespace redshank::compute
