#include "compute/determinant.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace redshank::compute {

double determinant(std::span<double> matrix, Index side) {
  if (std::ranges::any_of(matrix, [](double x) { return std::isnan(x); }))
    return std::numeric_limits<double>::quiet_NaN();
  const auto row = [&](Index r) { return matrix.data() + r * side; };

  // The exponent is kept apart, since pivots of very different sizes may cancel in the end.
  double fraction = 1;
  int exponent = 0;
  for (Index k = 0; k < side; ++k) {
    Index largest = k;
    for (Index r = k + 1; r < side; ++r) {
      if (std::abs(row(r)[k]) > std::abs(row(largest)[k])) largest = r;
    }
    if (largest != k) {
      std::swap_ranges(row(k) + k, row(k) + side, row(largest) + k);
      fraction = -fraction;
    }

    const double* const pivot = row(k);
    if (pivot[k] == 0) return 0;
    int shift = 0;
    fraction = std::frexp(fraction * pivot[k], &shift);
    exponent += shift;

    for (Index r = k + 1; r < side; ++r) {
      double* const other = row(r);
      const double factor = other[k] / pivot[k];
      for (Index c = k + 1; c < side; ++c) other[c] -= factor * pivot[c];
    }
  }
  return std::ldexp(fraction, exponent);
}

}  // namespace redshank::compute
