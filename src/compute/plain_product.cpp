#include "compute/plain_product.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace redshank::compute {
namespace {

// Three rows by four 128-bit vectors keep 12 of the baseline's 16 registers for sums.
constexpr Index kTileRows = 3;
constexpr Index kTileVectors = 4;
constexpr Index kVectorBytes = 16;
template <typename T>
constexpr Index kTileColumns = kTileVectors * kVectorBytes / sizeof(T);

// A panel of this depth fills half of L1.
constexpr Index kPanelDepth = 256;

// Left to itself, the compiler vectorises a tile along its depth, and mostly shuffles.
template <typename T>
struct PanelRow {
  using Vector [[gnu::vector_size(kVectorBytes)]] = T;

  static PanelRow load(const T* from, Index stride, Index count) {
    std::array<T, kTileColumns<T>> elements{};
    if (stride == 1 && count == kTileColumns<T>) {
      std::memcpy(&elements, from, sizeof(elements));
    } else {
      for (Index j = 0; j < count; ++j) elements[j] = from[j * stride];
    }
    return std::bit_cast<PanelRow>(elements);
  }

  void store(T* to, Index count) const {
    std::copy_n(std::bit_cast<std::array<T, kTileColumns<T>>>(*this).begin(), count, to);
  }

  Vector vectors[kTileVectors];
};

/// Adds the product of `Rows` rows of `a` with a panel to the first `columns` columns of `c`.
template <Index Rows, typename T>
void accumulate_tile(const T* a, Index a_stride, std::span<const PanelRow<T>> panel, T* c,
                     Index c_stride, Index columns) {
  std::array<PanelRow<T>, Rows> sums{};
#pragma GCC unroll 4
  for (Index r = 0; r < Rows; ++r) sums[r] = PanelRow<T>::load(c + r * c_stride, 1, columns);

  for (const PanelRow<T>& row : panel) {
#pragma GCC unroll 4
    for (Index r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (Index j = 0; j < kTileVectors; ++j)
        sums[r].vectors[j] += a[r * a_stride] * row.vectors[j];
    }
    ++a;
  }

#pragma GCC unroll 4
  for (Index r = 0; r < Rows; ++r) sums[r].store(c + r * c_stride, columns);
}

/// Adds up the rows of `b`, weighted by one of `a`. Each is read once, so none is worth packing.
template <typename T>
void accumulate_row(const T* a, const T* b, Index b_stride, T* c, Index columns, Index depth) {
  for (Index k = 0; k < depth; ++k, b += b_stride) {
    const T weight = a[k];
    for (Index j = 0; j < columns; ++j) c[j] += weight * b[j];
  }
}

template <typename T>
void multiply_as(const PlainProduct& product) {
  const auto [rows, columns, depth, left, a_stride, right, b_row_stride, b_column_stride, result,
              c_stride] = product;
  for (Index r = 0; r < rows; ++r) std::fill_n(static_cast<T*>(result) + r * c_stride, columns, 0);

  if (rows == 1 && b_column_stride == 1) {
    accumulate_row(static_cast<const T*>(left), static_cast<const T*>(right), b_row_stride,
                   static_cast<T*>(result), columns, depth);
    return;
  }

  std::array<PanelRow<T>, kPanelDepth> buffer;
  for (Index k = 0; k < depth; k += kPanelDepth) {
    const std::span<PanelRow<T>> panel(buffer.data(), std::min(kPanelDepth, depth - k));

    for (Index column = 0; column < columns; column += kTileColumns<T>) {
      const Index width = std::min(kTileColumns<T>, columns - column);
      const T* b = static_cast<const T*>(right) + k * b_row_stride + column * b_column_stride;
      for (PanelRow<T>& row : panel) {
        row = PanelRow<T>::load(b, b_column_stride, width);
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
