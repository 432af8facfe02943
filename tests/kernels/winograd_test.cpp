// The contract leaves the transforms' points open, so the three are checked together: a product of
// transformed tiles must come out as the convolution.

#include <cmath>

#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

std::vector<const float*> rows_of(const Matrix& matrix, Index column = 0) {
  std::vector<const float*> rows(matrix.rows);
  for (Index r = 0; r < matrix.rows; ++r) rows[r] = &matrix(r, column);
  return rows;
}

Index plane_count(Index tile) { return (tile + 2) * (tile + 2); }

/// Pixel (y, x) of the convolution. Winograd mixes every pixel of a patch into every output, and
/// then cancels them, so its error grows with the patch, whatever the sizes of the nine terms.
Expected expected_pixel(Index tile, const Matrix& patch, const Matrix& taps,
                        const Epilogue& epilogue, Index y, Index x, Index row, Index c) {
  ExpectedSum sum;
  double weight = 0;
  for (Index t = 0; t < 9; ++t) {
    sum.add(double{patch((y + t / 3) * (tile + 2) + x + t % 3, c)} * taps(t, c));
    weight += std::abs(taps(t, c));
  }
  Expected expected = expected_epilogue(epilogue, sum, row, c);
  expected.tolerance +=
      static_cast<double>(plane_count(tile)) * kRounding * weight;  // pixels are below 1
  return expected;
}

TEST_P(Kernels, winograd_output_TurnsProductsOfTransformsIntoTheConvolution) {
  for (const Index tile : {2, 4}) {
    for (const Index channels : {table().lanes, 3 * table().lanes + 1}) {
      const Index filters = 4 * table().lanes;
      const Matrix taps = random(9, filters);
      const Matrix patch = random(plane_count(tile), channels);
      const Matrix u = blank(plane_count(tile), filters);
      const Matrix v = blank(plane_count(tile), channels);
      table().winograd_weights({tile, taps.in(), u.out(), filters});
      table().winograd_input({tile, rows_of(patch).data(), v.out(), channels});
      const Matrix products =
          filled(v.rows, channels, [&](Index e, Index c) { return u(e, c) * v(e, c); });

      for (const auto& [height, width] :
           {std::pair<Index, Index>{tile, tile}, {1, tile}, {tile, tile - 1}}) {
        const Index image_width = width + 1;
        const Matrix bias = random(1, channels);
        const Matrix residual = random((height - 1) * image_width + width, channels, -1, 1, 5);
        for (const Epilogue& epilogue : epilogues(bias, residual)) {
          const Matrix out = blank(residual.rows, channels);
          table().winograd_output(
              {tile, products.in(), out.out(), image_width, height, width, channels, epilogue});
          ASSERT_TRUE(matches(out,
                              [&](Index row, Index c) {
                                const Index x = row % image_width;
                                if (x == image_width - 1) return Expected{kNan};  // beyond the tile
                                return expected_pixel(tile, patch, taps, epilogue,
                                                      row / image_width, x, row, c);
                              }))
              << "tile " << tile;
        }
      }
    }
  }
}

TEST_P(Kernels, winograd_weights_GivesTheSameBitsInAnyWindow) {
  const Index lanes = table().lanes;
  for (const Index tile : {2, 4}) {
    const Matrix taps = random(9, 3 * lanes);
    const Matrix whole = blank(plane_count(tile), taps.columns);
    const Matrix pieces = blank(plane_count(tile), taps.columns);
    table().winograd_weights({tile, taps.in(), whole.out(), taps.columns});
    for (const Index i : {Index{0}, lanes, 2 * lanes})
      table().winograd_weights({tile, taps.in(0, i), pieces.out(0, i), lanes});
    EXPECT_TRUE(same_bits(pieces, whole));
  }
}

TEST_P(Kernels, winograd_input_GivesTheSameBitsInAnyWindow) {
  const Index cut = table().lanes + 1;
  for (const Index tile : {2, 4}) {
    const Matrix patch = random(plane_count(tile), 2 * cut);
    const Matrix whole = blank(patch.rows, patch.columns);
    const Matrix pieces = blank(patch.rows, patch.columns);
    table().winograd_input({tile, rows_of(patch).data(), whole.out(), patch.columns});
    for (const Index c : {Index{0}, cut})
      table().winograd_input({tile, rows_of(patch, c).data(), pieces.out(0, c), cut});
    EXPECT_TRUE(same_bits(pieces, whole));
  }
}

}  // namespace
}  // namespace redshank::kernels
