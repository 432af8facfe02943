#include "compute/plain_product.h"

#include <algorithm>
#include <array>

namespace redshank::compute {
namespace {

// Three rows by four 128-bit vectors keep 12 of the baseline's 16 registers for sums.
constexpr Index kTileRows = 3;
template <typename T>
constexpr Index kTileColumns = 64 / sizeof(T);

// A panel of this depth fills half of L1.
constexpr Index kPanelDepth = 256;

template <typename T>
using PanelRow = std::array<T, kTileColumns<T>>;

/// Adds the product of `Rows` rows of `a` with a panel to the first `columns` columns of `c`.
template <Index Rows, typename T>
void accumulate_tile(const T* a, Index a_stride, std::span<const PanelRow<T>> panel, T* c,
                     Index c_stride, Index columns) {
  std::array<PanelRow<T>, Rows> sums{};
  for (Index r = 0; r < Rows; ++r) std::copy_n(c + r * c_stride, columns, sums[r].begin());

  for (const PanelRow<T>& row : panel) {
#pragma GCC unroll 4
    for (Index r = 0; r < Rows; ++r) {
#pragma GCC unroll 16
      for (Index j = 0; j < kTileColumns<T>; ++j) sums[r][j] += a[r * a_stride] * row[j];
    }
    ++a;
  }

  for (Index r = 0; r < Rows; ++r) std::copy_n(sums[r].begin(), columns, c + r * c_stride);
}

template <typename T>
void multiply_as(const PlainProduct& product) {
  const auto [rows, columns, depth, left, a_stride, right, b_row_stride, b_column_stride, result,
              c_stride] = product;
  for (Index r = 0; r < rows; ++r) std::fill_n(static_cast<T*>(result) + r * c_stride, columns, 0);

  std::array<PanelRow<T>, kPanelDepth> buffer;
  for (Index k = 0; k < depth; k += kPanelDepth) {
    const std::span<PanelRow<T>> panel(buffer.data(), std::min(kPanelDepth, depth - k));

    for (Index column = 0; column < columns; column += kTileColumns<T>) {
      const Index width = std::min(kTileColumns<T>, columns - column);
      const T* b = static_cast<const T*>(right) + k * b_row_stride + column * b_column_stride;
      for (PanelRow<T>& row : panel) {
        row = {};
        for (Index j = 0; j < width; ++j) row[j] = b[j * b_column_stride];
        b += b_row_stride;
      }

      const T* const a = static_cast<const T*>(left) + k;
      T* const c = static_cast<T*>(result) + column;
      Index r = 0;
      for (; r + kTileRows <= rows; r += kTileRows) {
        accumulate_tile<kTileRows, T>(a + r * a_stride, a_stride, panel, c + r * c_stride, c_stride,
                                      width);
      }
      for (; r < rows; ++r)
        accumulate_tile<1, T>(a + r * a_stride, a_stride, panel, c + r * c_stride, c_stride, width);
    }
  }
}

}  // namespace

void multiply(ElementType type, const PlainProduct& product) {
  // Signed and unsigned integers wrap to the same bits.
  if (type == ElementType::Float64) {
    multiply_as<double>(product);
  } else if (redshank::size_of(type) == sizeof(std::uint64_t)) {
    multiply_as<std::uint64_t>(product);
  } else {
    multiply_as<std::uint32_t>(product);
  }
}

}  // namespace redshank::compute
