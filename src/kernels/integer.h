// The kernels for products of eight-bit integers. The rules in kernels.h hold here too.
//
// Every sum is exact, modulo 2^32. Activations are unsigned bytes and weights signed ones. Where a
// kernel is told that its activations are signed, it reads each as its value plus 128.
#pragma once

#include "kernels/kernels.h"

namespace redshank::kernels {

enum class IntegerResult : uint8_t { Sums, Reals, Codes };

/// Where sums go, and in what form. With s = sum + offsets[column] and x = float(s) *
/// scales[column]:
///   Sums   s, as int32
///   Reals  reals(x), as float32
///   Codes  the low byte of clamp(round_to_even(x) + zero_point, low, high), or of `low` for NaN
/// The offsets and scales must be readable for a panel's width after any column.
struct IntegerEpilogue {
  IntegerResult result = IntegerResult::Sums;
  Rows<void> out{};
  const int32_t* offsets = nullptr;
  const float* scales = nullptr;
  Epilogue reals{};
  int32_t zero_point = 0;
  int32_t low = 0;
  int32_t high = 0;  // from low to low + 255
};

/// A step is the weights of `panel_width` columns at this many places along the depth.
inline constexpr Index kStepDepth = 4;
inline constexpr Index kMostSteps = (Index{1} << 32) / kStepDepth;

/// Describes one packed panel. integer_form.h has the forms.
struct IntegerPanel {
  static constexpr int kKinds = 5;

  Index start = 0;              // in bytes, from the first panel's
  Index size = 0;               // a multiple of a cache line
  uint32_t steps[kKinds] = {};  // of each kind that the form has
};

/// Weight (k, n) of one panel is weights[(k / 4 * panel_width + n) * 4 + k % 4].
struct IntegerSteps {
  const int8_t* weights = nullptr;
  Index count = 0;  // at most kMostSteps
};

/// Sets all of `panel` but its start and, for each of its first `columns` columns, the sum of the
/// weights, and the offset that IntegerGemm needs.
struct IntegerPlan {
  IntegerSteps steps{};
  Index columns = 0;
  IntegerPanel* panel = nullptr;
  int32_t* sums = nullptr;
  int32_t* offsets = nullptr;
};

/// Writes a panel that has been planned, at its start within `packed`.
struct IntegerPack {
  IntegerSteps steps{};
  const IntegerPanel* panel = nullptr;
  void* packed = nullptr;
};

/// sum(r, n) = the sum over k of a(r, k) * (weight(k, n) - zero_points[n]), less the offset that
/// the plan gave for column n. Rows of `a` are read in whole steps.
struct IntegerGemm {
  Index rows = 0;
  Index columns = 0;
  Rows<const uint8_t> a{};
  const IntegerPanel* panels = nullptr;
  const void* packed = nullptr;

  /// Optional, and readable like the epilogue's offsets. They need the sum of each row of `a`.
  const int32_t* zero_points = nullptr;
  const int32_t* row_sums = nullptr;

  IntegerEpilogue epilogue{};
};

/// out[r] = the sum of in(r, c) over c.
struct IntegerRowSums {
  Rows<const uint8_t> in{};
  Index rows = 0;
  Index columns = 0;
  int32_t* out = nullptr;
};

/// Lays out the windows of one line of a convolution as rows of unsigned bytes:
///   out(x, (i * width + j) * channels + c) = input_rows[i][p * pixel_stride + c]
/// where p = x * stride + j * dilation - padding. Pixels outside [0, input_width) are `fill`.
struct IntegerGather {
  const uint8_t* const* input_rows = nullptr;  // `height` of them; null for a row of padding
  bool is_signed = false;
  uint8_t fill = 0;  // as it is written
  Index input_width = 0;
  Index pixel_stride = 0;
  Index channels = 0;
  Index height = 0;
  Index width = 0;
  Index stride = 1;
  Index dilation = 1;
  Index padding = 0;
  Rows<uint8_t> out{};
  Index output_width = 0;
};

/// sum(r, c) = the sum over t of pixels[t * rows + r][c] * weights(t / 2, 2 * c + t % 2). After an
/// odd number of taps comes one whose weights are zero.
struct IntegerDepthwise {
  const uint8_t* const* pixels = nullptr;
  bool is_signed = false;
  Index rows = 0;
  Index taps = 0;
  Index channels = 0;  // at least `panel_width`
  Rows<const int16_t> weights{};
  IntegerEpilogue epilogue{};
};

// Winograd F(4x4, 3x3) in integers. Differences of two bytes, once transformed, still fit in 16
// bits. The result is exact if every sum of the convolution is less than kIntegerWinogradLimit in
// size.

inline constexpr Index kIntegerWinogradTile = 4;
inline constexpr Index kIntegerWinogradPlanes = 36;
inline constexpr Index kIntegerWinogradLimit = Index{1} << 25;

/// Transforms `count` filters. Tap t of filter i is taps(t, i), from -255 to 255; element e goes to
/// planes(e, i).
struct IntegerWinogradWeights {
  Rows<const int16_t> taps{};
  Rows<int16_t> planes{};
  Index count = 0;  // a multiple of `panel_width`
};

/// Transforms one patch of 6x6 pixels, listed row by row, less their zero point.
struct IntegerWinogradInput {
  const uint8_t* const* pixels = nullptr;
  bool is_signed = false;
  uint8_t zero_point = 0;  // as it is read
  Rows<int16_t> planes{};
  Index channels = 0;  // at least `panel_width`
};

/// For each plane e and tile t, and each column n of one panel:
///   products[(t * 36 + e) * panel_width + n] = the sum over c of
///       inputs(e, t * channels + c) *
///       weights[((e * channels + c) / 2 * panel_width + n) * 2 + c % 2]
struct IntegerWinogradProducts {
  Rows<const int16_t> inputs{};
  const int16_t* weights = nullptr;
  Index tiles = 0;
  Index channels = 0;  // a multiple of 4
  int32_t* products = nullptr;
};

/// Turns the products of one tile into the sums of its top left `height` x `width` pixels. Pixel
/// (y, x) is row `row` + y * image_width + x of the epilogue.
struct IntegerWinogradOutput {
  const int32_t* products = nullptr;
  Index row = 0;
  Index image_width = 0;
  Index height = 0;
  Index width = 0;
  Index columns = 0;  // at most `panel_width`
  IntegerEpilogue epilogue{};
};

#define REDSHANK_INTEGER_KERNELS(X)                     \
  X(integer_plan, IntegerPlan)                          \
  X(integer_pack, IntegerPack)                          \
  X(integer_gemm, IntegerGemm)                          \
  X(integer_row_sums, IntegerRowSums)                   \
  X(integer_gather, IntegerGather)                      \
  X(integer_depthwise, IntegerDepthwise)                \
  X(integer_winograd_weights, IntegerWinogradWeights)   \
  X(integer_winograd_input, IntegerWinogradInput)       \
  X(integer_winograd_products, IntegerWinogradProducts) \
  X(integer_winograd_output, IntegerWinogradOutput)

struct IntegerTable {
  Index panel_width;
  Index tile_rows;
  /// Winograd's method multiplies 16-bit numbers, and loses where bytes are much faster.
  bool prefers_winograd;

  REDSHANK_INTEGER_KERNELS(REDSHANK_KERNEL_MEMBER)
};

}  // namespace redshank::kernels
