// The kernels for rows of images. The rules in kernels.h hold here too.
//
// A pixel's channels lie together, and there are one to four. A real number becomes an integer by
// rounding to the nearest, ties to even, and saturating. NaN becomes the least integer.
#pragma once

#include "kernels/kernels.h"

namespace redshank::kernels {

/// The type of a channel. Only convert_pixels takes Int32.
enum class Depth : uint8_t { UInt8, Int16, UInt16, Int32, Float32 };

[[gnu::always_inline]] constexpr Index bytes_of(Depth depth) {
  if (depth == Depth::UInt8) return 1;
  return depth == Depth::Int16 || depth == Depth::UInt16 ? 2 : 4;
}

/// What lies outside an image whose row is `abcd`.
enum class Outside : uint8_t {
  Constant,
  Replicate,  // aa|abcd|dd
  Reflect,    // ba|abcd|dc
  Reflect101  // cb|abcd|cb
};

// Pointwise maps. `out` may be an input of the same size.

/// out[i] = in[i] * scale + offset. Between integers, with no scale or offset, it is exact. If it
/// `wraps`, it saturates only to int32, and keeps the low bits.
struct ConvertPixels {
  const void* in = nullptr;
  Depth in_depth = Depth::UInt8;
  void* out = nullptr;
  Depth out_depth = Depth::UInt8;
  Index count = 0;
  float scale = 1;
  float offset = 0;
  bool wraps = false;
};

enum class PairKind : uint8_t {
  // For every depth.
  Add,
  Subtract,
  Difference,  // |a - b|
  Multiply,    // a * b * alpha, in float32
  // For integers.
  WrappingAdd,
  WrappingSubtract,
  WrappingMultiply,
  And,
  Or,
  Xor,
  // For float32.
  AddSquare,  // a * a * alpha + b
  Mix,        // a * alpha + b * beta
  Magnitude,  // sqrt(a * a + b * b)
  Phase,      // alpha * the turns from the x axis to (a, b), which are in [0, 1)
};

/// out[i] = kind(a[i], b[i]).
struct PairPixels {
  PairKind kind = PairKind::Add;
  Depth depth = Depth::UInt8;
  const void* a = nullptr;
  const void* b = nullptr;
  void* out = nullptr;
  Index count = 0;
  float alpha = 1;
  float beta = 1;
};

/// out[i] = in[i] > threshold ? above : below. The depth must be able to hold all three numbers.
struct ThresholdPixels {
  struct Outcome {
    bool keeps = false;  // gives in[i] in place of the value
    float value = 0;
  };

  Depth depth = Depth::UInt8;
  const void* in = nullptr;
  void* out = nullptr;
  Index count = 0;
  float threshold = 0;
  Outcome above{};
  Outcome below{};
};

// Maps between pixels of bytes, where `count` is of pixels.

/// out[x] = 255 if low[c] <= in(x, c) <= high[c] for every channel, and otherwise 0.
struct BoundPixels {
  const uint8_t* in = nullptr;
  Index channels = 0;
  uint8_t* out = nullptr;
  Index count = 0;
  uint8_t low[4] = {};
  uint8_t high[4] = {};
};

/// out(x, c) = in(x, picks[c]), or 255 for kOpaque.
struct ReorderPixels {
  static constexpr uint8_t kOpaque = 4;

  const uint8_t* in = nullptr;
  Index in_channels = 0;
  uint8_t* out = nullptr;
  Index out_channels = 0;
  Index count = 0;
  uint8_t picks[4] = {};
};

/// out(x) = in(2x), where `in` has twice `count` pixels.
struct HalvePixels {
  const uint8_t* in = nullptr;
  Index channels = 0;
  uint8_t* out = nullptr;
  Index count = 0;
};

/// out(x, c) = planes[c][x].
struct MergePlanes {
  const uint8_t* planes[4] = {};
  Index channels = 0;
  uint8_t* out = nullptr;
  Index count = 0;
};

/// out[x] = saturate((bias + the sum over c of weights[c] * p(x, c)) >> shift), for three or four
/// channels, of which the fourth is ignored.
struct ProjectPixels {
  enum class Pixels : uint8_t {
    Each,         // p(x) = in(x)
    FirstOfPair,  // p(x) = in(2x)
    SumOfPair,    // p(x) = in(2x) + in(2x + 1)
  };

  const uint8_t* in = nullptr;
  Index channels = 0;
  uint8_t* out = nullptr;
  Index count = 0;
  int32_t weights[3] = {};
  int32_t bias = 0;
  int32_t shift = 0;
  Pixels pixels = Pixels::Each;
};

/// With l = luma * max(y - black, 0), and u and v less 128:
///   out(x, c) = saturate((l + from_u[c] * u + from_v[c] * v + 2^19) >> 20), and 255 for c = 3.
/// Where two pixels share their chroma, `count` is even.
struct DecodeYuv {
  enum class Layout : uint8_t {
    Full,    // three planes
    Halved,  // three planes, with one u and v for two pixels
    Paired,  // `u` has a u and a v for two pixels
    Yuyv,    // `y` has all, in this order
    Uyvy,
  };
  static constexpr int kShift = 20;

  Layout layout = Layout::Full;
  const uint8_t* y = nullptr;
  const uint8_t* u = nullptr;
  const uint8_t* v = nullptr;
  uint8_t* out = nullptr;
  Index channels = 0;  // three or four
  Index count = 0;
  int32_t black = 0;
  int32_t luma = 0;
  int32_t from_u[3] = {};
  int32_t from_v[3] = {};
};

// Stencils. Each tap is a *run* of `count` elements, such as a row, or a row at an offset. A run
// must be readable for at least kLeastRun elements, however few are used. `out` overlaps none.

inline constexpr Index kLeastRun = 128;

/// out[i] = (the sum over t of weights[t] * runs[t][i]) * scale + offset, in float32.
struct WeighRuns {
  const void* const* runs = nullptr;
  const float* weights = nullptr;
  Index taps = 0;
  Depth in_depth = Depth::UInt8;
  void* out = nullptr;
  Depth out_depth = Depth::UInt8;
  Index count = 0;
  float scale = 1;
  float offset = 0;
  bool ties_up = false;  // in place of ties to even
};

/// The same sum modulo 2^16, at twice the speed, of runs of bytes or of 16-bit integers. It is
/// stored in 16 bits as it is, or as the float32 of an unsigned number, or in a byte, which it must
/// fit, as (sum + 2^shift / 2) >> shift.
struct WeighShorts {
  const void* const* runs = nullptr;
  const int16_t* weights = nullptr;
  Index taps = 0;
  Depth in_depth = Depth::UInt8;
  void* out = nullptr;
  Depth out_depth = Depth::UInt8;
  Index count = 0;
  int shift = 0;
};

/// out[i] = the element at `rank` among the sorted runs[t][i]. With a NaN, it is any of them.
struct RankRuns {
  const void* const* runs = nullptr;
  Index taps = 0;  // under 2^16
  Index rank = 0;
  Depth depth = Depth::UInt8;
  void* out = nullptr;
  Index count = 0;
};

/// Of nine runs, out[i] = runs[4][i] if that is greater than the four after it, and no less than
/// the four before it, or greater than those too if `strict`. Otherwise it is zero.
struct KeepPeaks {
  const void* const* runs = nullptr;
  bool strict = false;
  Depth depth = Depth::UInt8;
  void* out = nullptr;
  Index count = 0;
};

// Samplers.

/// out(x, c) = the sum over t of weight(x, t) * in[starts[x] + t * channels + c].
///
/// The tables list round_up(count, kGroup) pixels, and the weights are in fours, filled with zeros:
/// weight(x, t) is weights[t / 4 * weights_stride + x * 4 + t % 4]. It may read kOverread bytes
/// after a last tap, and write the whole of the last group and kGroup elements more.
struct ResampleRow {
  static constexpr Index kGroup = 16;
  static constexpr Index kOverread = 15;
  static constexpr int kFractionBits = 22;

  enum class Form : uint8_t {
    Reals,  // all are float32
    Bytes,  // but for `in`
    // Bytes, with int32 weights that count 2^-22. A sum must fit, and rounds to int32 with ties up.
    FixedPoint,
  };

  const void* in = nullptr;
  Index channels = 0;
  const int32_t* starts = nullptr;
  const void* weights = nullptr;
  Index weights_stride = 0;
  Index taps = 0;
  void* out = nullptr;
  Index count = 0;
  Form form = Form::Reals;
};

/// With p = origin + i * step: xs[i] = p[0] / p[2] and ys[i] = p[1] / p[2].
struct TraceLine {
  float origin[3] = {};
  float step[3] = {};
  float* xs = nullptr;
  float* ys = nullptr;
  Index count = 0;
};

/// Pixel i of `out` is the image at (xs[i], ys[i]), where whole numbers are the centres of pixels.
/// A NaN is far outside.
///
/// The image spans less than 2^31 bytes, and each row must be readable for four bytes at least.
struct SamplePixels {
  static constexpr Index kMostSide = Index{1} << 22;

  Rows<const uint8_t> image{};  // whatever its depth, the stride counts bytes
  Index width = 0;
  Index height = 0;
  Index channels = 0;
  Depth depth = Depth::UInt8;
  Index taps = 1;  // on each axis: 1 for the nearest, 2 for linear, 4 for Keys's cubic at -0.75
  Outside outside = Outside::Constant;
  float constant[4] = {};
  const float* xs = nullptr;
  const float* ys = nullptr;
  void* out = nullptr;
  Index count = 0;
};

// Statistics.

/// Adds the sum of each channel, and that of its squares, to `sums` and `squares`.
struct SumMoments {
  const void* in = nullptr;
  Depth depth = Depth::UInt8;
  Index channels = 0;
  Index count = 0;  // of elements
  double* sums = nullptr;
  double* squares = nullptr;
};

/// The least and the greatest element of a run, without NaN. If all are NaN, they are infinity and
/// minus infinity.
struct FindExtremes {
  const void* in = nullptr;
  Depth depth = Depth::UInt8;
  Index count = 0;
  float* least = nullptr;
  float* greatest = nullptr;
};

/// out(x, c) = above(x, c) + the sum of in(0, c) to in(x, c), modulo 2^32.
struct IntegrateRow {
  const uint8_t* in = nullptr;
  Index channels = 0;
  const uint32_t* above = nullptr;
  uint32_t* out = nullptr;
  Index count = 0;  // of pixels
};

// Features. These read runs too.

/// out[i] = |dx[i]| + |dy[i]|, or else the sum of their squares.
struct MeasureEdges {
  const int16_t* dx = nullptr;
  const int16_t* dy = nullptr;
  bool squares = false;
  int32_t* out = nullptr;
  Index count = 0;
};

/// Canny's thinning. A pixel is an edge if its strength exceeds `low`, and is a peak along its
/// gradient, taken to the nearest of four directions. Of two equal neighbours on an axis, the first
/// is the peak. `strengths` are the rows above, at and below it, and have an element on either
/// side.
struct ThinEdges {
  static constexpr uint8_t kWeak = 1;
  static constexpr uint8_t kStrong = 2;  // exceeds `high` too

  const int16_t* dx = nullptr;
  const int16_t* dy = nullptr;
  const int32_t* strengths[3] = {};
  int32_t low = 0;
  int32_t high = 0;
  uint8_t* out = nullptr;
  Index count = 0;
};

/// FAST. A score is the most by which nine neighbours in a row, on the circle of radius three, are
/// all brighter than the pixel or all darker. out[i] is that if it exceeds `threshold`, or else 0.
struct ScoreCorners {
  Rows<const uint8_t> centre{};
  uint8_t threshold = 0;
  uint8_t* out = nullptr;
  Index count = 0;
};

/// For the matrix (xx, xy; xy, yy): its determinant less k times the square of its trace, or else
/// its lesser eigenvalue.
struct RespondToCorners {
  const float* xx = nullptr;
  const float* xy = nullptr;
  const float* yy = nullptr;
  bool harris = false;
  float k = 0;
  float* out = nullptr;
  Index count = 0;
};

/// Takes the longest of the channels' gradients, by central differences, and shares its length
/// between the two bins whose middles are nearest to its direction. The other bins get zero.
/// `rows` are those above, at and below: each has a plane for each channel, with an element on
/// either side.
struct BinGradients {
  const float* rows[3] = {};
  Index channels = 0;
  Index channel_stride = 0;
  Index bins = 0;          // at least two
  bool full_turn = false;  // or else opposite directions are the same
  Rows<float> out{};       // a row for each bin
  Index count = 0;
};

#define REDSHANK_IMAGE_KERNELS(X)         \
  X(convert_pixels, ConvertPixels)        \
  X(pair_pixels, PairPixels)              \
  X(threshold_pixels, ThresholdPixels)    \
  X(bound_pixels, BoundPixels)            \
  X(reorder_pixels, ReorderPixels)        \
  X(halve_pixels, HalvePixels)            \
  X(merge_planes, MergePlanes)            \
  X(project_pixels, ProjectPixels)        \
  X(decode_yuv, DecodeYuv)                \
  X(weigh_runs, WeighRuns)                \
  X(weigh_shorts, WeighShorts)            \
  X(rank_runs, RankRuns)                  \
  X(keep_peaks, KeepPeaks)                \
  X(resample_row, ResampleRow)            \
  X(trace_line, TraceLine)                \
  X(sample_pixels, SamplePixels)          \
  X(sum_moments, SumMoments)              \
  X(find_extremes, FindExtremes)          \
  X(integrate_row, IntegrateRow)          \
  X(measure_edges, MeasureEdges)          \
  X(thin_edges, ThinEdges)                \
  X(score_corners, ScoreCorners)          \
  X(respond_to_corners, RespondToCorners) \
  X(bin_gradients, BinGradients)

struct ImageTable {
  REDSHANK_IMAGE_KERNELS(REDSHANK_KERNEL_MEMBER)
};

}  // namespace redshank::kernels
