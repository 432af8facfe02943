// The contract of every kernel, and the table that holds one instruction set's versions of them.
//
// A kernel computes a window of a strided output. It allocates nothing, validates nothing and
// touches no byte outside the window. Strides count elements. The value of an output element never
// depends on the window that it was computed in, so callers may split work in any way.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace redshank::kernels {

using Index = int64_t;

/// A matrix with contiguous rows: element (r, c) is data[r * stride + c].
template <typename T>
struct Rows {
  T* data = nullptr;
  Index stride = 0;
};

enum class UnaryKind : uint8_t {
  Identity,
  Abs,
  Clamp,  // min(max(x, alpha), beta)
  Cube,
  Elu,  // x < 0 ? alpha * (exp(x) - 1) : x
  Erf,
  Exp,
  Gelu,
  GeluTanh,
  HardSigmoid,  // clamp(alpha * x + beta, 0, 1)
  HardSwish,    // x * clamp(alpha * x + beta, 0, 1)
  LeakyRelu,    // x < 0 ? alpha * x : x
  Log,
  Mish,
  Negate,
  Reciprocal,
  Sigmoid,
  Softplus,
  Sqrt,
  Square,
  Swish,  // x * sigmoid(alpha * x)
  Tanh,
};

struct Unary {
  UnaryKind kind = UnaryKind::Identity;
  float alpha = 0;
  float beta = 0;
};

/// Min and Max pass NaN through.
enum class BinaryKind : uint8_t { Add, Subtract, Multiply, Divide, Min, Max, PRelu };

enum class Reduction : uint8_t { Sum, Max, Min };

/// How packed weights are stored. All are widened to float32 before they are multiplied.
enum class WeightType : uint8_t { Float32, Float16, BFloat16 };

/// What happens to a sum before it is stored:
///   activation(sum + bias[column] + residual), or with `residual_last`,
///   activation(sum + bias[column]) + residual.
struct Epilogue {
  const float* bias = nullptr;
  Rows<const float> residual{};
  bool residual_last = false;
  Unary activation{};
};

/// Narrow weights up to this deep are widened once for all of a window's rows, into a panel on the
/// stack: 64 KiB with the widest vectors.
inline constexpr Index kWidenedDepth = 512;

/// c = epilogue(a * b), each sum taken in order of depth.
///
/// `b` is packed in panels of `panel_width` columns, the last one filled with zeros. Element (k, n)
/// is b[n / panel_width * panel_stride + k * panel_width + n % panel_width].
struct Gemm {
  Index rows = 0;
  Index columns = 0;
  Index depth = 0;
  Rows<const float> a{};

  /// Replaces `a` when set. Row r is then `taps` runs of `depth` elements, run t starting at
  /// row_starts[t * rows + r] + row_offset, and `b` is taps * depth deep.
  const float* const* row_starts = nullptr;
  Index row_offset = 0;
  Index taps = 1;
  /// A start that is known to lead to zeros. A tap may be skipped where every row nearby has it.
  const float* padding = nullptr;

  const void* b = nullptr;
  Index panel_stride = 0;
  WeightType b_type = WeightType::Float32;
  /// The panel that the caller will pass next, to be fetched while the last one here is in use.
  const void* next_b = nullptr;

  Rows<float> c{};
  /// Sums start from `c` in place of the bias, to go on from an earlier slice of the depth.
  bool accumulate = false;
  Epilogue epilogue{};
};

/// Writes the panels that Gemm reads, from a matrix with any strides and any alignment.
struct Pack {
  const void* source = nullptr;
  WeightType type = WeightType::Float32;
  Index depth = 0;
  Index columns = 0;
  Index depth_stride = 0;
  Index column_stride = 0;
  void* panels = nullptr;
  Index panel_stride = 0;
};

/// A product with a matrix that is read once, and so is not worth packing.
///   dot_rows:     out[r] = sum over c of matrix(r, c) * vector[c]
///   combine_rows: out[c] = sum over r of matrix(r, c) * vector[r]
struct MatrixVector {
  Rows<const float> matrix{};
  Index rows = 0;
  Index columns = 0;
  const float* vector = nullptr;
  float* out = nullptr;
};

/// c = a * b in a type other than float32, each sum taken in order of depth. Integers wrap, so
/// signed ones give the same bits. Element (k, n) of `b` is b[k * b_depth_stride + n *
/// b_column_stride].
template <typename T>
struct Product {
  Index rows = 0;
  Index columns = 0;
  Index depth = 0;
  Rows<const T> a{};
  const T* b = nullptr;
  Index b_depth_stride = 0;
  Index b_column_stride = 0;
  Rows<T> c{};
};

/// One row of a depthwise convolution, channels last:
///   out(x, c) = epilogue(sum over i, j of
///                        input_rows[i][p * pixel_stride + c] * weights(i * width + j, c))
/// where p = x * stride + j * dilation - padding, and pixels outside [0, input_width) are zero.
struct Depthwise {
  const float* const* input_rows = nullptr;  // `height` of them; null for a row of padding
  Index input_width = 0;
  Index pixel_stride = 0;
  Rows<const float> weights{};
  Index height = 0;
  Index width = 0;
  Index stride = 1;
  Index dilation = 1;
  Index padding = 0;
  Rows<float> out{};
  Index output_width = 0;
  Index channels = 0;
  Epilogue epilogue{};
};

// Winograd F(tile x tile, 3x3), for a tile of 2 or 4. A transformed tile has (tile + 2)^2 elements,
// each in a plane of its own.

/// Transforms `count` filters. Tap t of filter i is taps(t, i); element e goes to planes(e, i).
struct WinogradWeights {
  Index tile = 0;
  Rows<const float> taps{};
  Rows<float> planes{};
  Index count = 0;  // a multiple of `lanes`
};

/// Transforms one patch of (tile + 2)^2 pixels, listed row by row.
struct WinogradInput {
  Index tile = 0;
  const float* const* pixels = nullptr;
  Rows<float> planes{};
  Index channels = 0;  // at least `lanes`
};

/// Turns one tile of products into its top left `height` x `width` pixels. Pixel (y, x) is row
/// y * image_width + x of `out` and of the residual.
struct WinogradOutput {
  Index tile = 0;
  Rows<const float> planes{};
  Rows<float> out{};
  Index image_width = 0;
  Index height = 0;
  Index width = 0;
  Index channels = 0;  // at least `lanes`
  Epilogue epilogue{};
};

/// out[c] = scale * reduction of in[i * steps[0] + j * steps[1] + k * steps[2] + c] over a box.
struct ReduceBox {
  Reduction reduction = Reduction::Sum;
  const float* in = nullptr;
  Index extents[3] = {};
  Index steps[3] = {};
  float* out = nullptr;
  Index channels = 0;
  float scale = 1;
};

/// out[r] = scale * reduction of in(r, c) over c.
struct ReduceRows {
  Reduction reduction = Reduction::Sum;
  Rows<const float> in{};
  Index rows = 0;
  Index columns = 0;
  float* out = nullptr;
  float scale = 1;
};

/// out = function(in). The two may be the same matrix.
struct Map {
  Unary function{};
  Rows<const float> in{};
  Rows<float> out{};
  Index rows = 0;
  Index columns = 0;
};

/// An operand of Zip. A uniform one has a single element for each row.
struct Operand {
  const float* data = nullptr;
  Index stride = 0;
  bool uniform = false;
};

/// out = kind(a, b). `out` may be the same matrix as either operand.
struct Zip {
  BinaryKind kind = BinaryKind::Add;
  Operand a{};
  Operand b{};
  Rows<float> out{};
  Index rows = 0;
  Index columns = 0;
};

/// Each row becomes (x - mean) / sqrt(variance + epsilon) * scale + bias. Without `centre` the mean
/// is taken as zero, which gives RMS normalisation. `scale` and `bias` are optional.
struct Normalize {
  Rows<const float> in{};
  Rows<float> out{};
  Index rows = 0;
  Index columns = 0;
  const float* scale = nullptr;
  const float* bias = nullptr;
  float epsilon = 0;
  bool centre = true;
};

/// The softmax of each row, or its logarithm.
struct Softmax {
  Rows<const float> in{};
  Rows<float> out{};
  Index rows = 0;
  Index columns = 0;
  bool logarithm = false;
};

/// One block of a softmax that is taken block by block. For each row, with s = scale * scores +
/// bias:
///   m = max(maxima, max of s);  scores = exp(s - m);  decays = exp(maxima - m);
///   sums = sums * decays + sum of scores;  maxima = m.
/// Start with maxima at the lowest finite float and sums at zero.
struct SoftmaxBlock {
  Rows<float> scores{};
  Index rows = 0;
  Index columns = 0;
  float scale = 1;
  Rows<const float> bias{};
  float* maxima = nullptr;
  float* sums = nullptr;
  float* decays = nullptr;
};

/// out(c, r) = in(r, c), moving the bits of any four-byte type.
struct Transpose {
  Rows<const float> in{};
  Rows<float> out{};
  Index rows = 0;
  Index columns = 0;
};

/// out = in, for an `out` that will not be read soon, and so need not pass through the caches.
struct Stream {
  const float* in = nullptr;
  float* out = nullptr;
  Index count = 0;
};

/// out[i] = in[i] as float32, for `in` of any alignment.
struct Widen {
  const void* in = nullptr;
  WeightType type = WeightType::Float32;
  float* out = nullptr;
  Index count = 0;
};

/// Weighted sums of chosen rows or columns. For i in [0, count) and j in [0, breadth), and with
/// p = positions(t, i) - origin, which must be in [0, extent):
///   blend_rows:    out(i, j) = sum over t of weights(t, i) * in(p, j)
///   blend_columns: out(j, i) = sum over t of weights(t, i) * in(j, p)
/// A term whose weight is zero is left out, whatever its element holds. The two kernels round
/// alike. Without weights there must be one tap, and the bits of any four-byte type are moved.
template <typename T>
struct Blend {
  Rows<const T> in{};
  Rows<T> out{};
  Rows<const int32_t> positions{};
  Rows<const T> weights{};
  Index taps = 1;
  Index count = 0;
  Index breadth = 0;
  Index origin = 0;
  Index extent = 0;
};

/// Whether `box` has an intersection over union above `threshold` with any of `count` others.
/// A box is its least x and y, its greatest x and y, and its area; the others are the columns of
/// five rows. `threshold` is not negative, and a box that holds a NaN overlaps nothing.
struct Overlap {
  const float* box = nullptr;
  Rows<const float> others{};
  Index count = 0;
  float threshold = 0;
  bool* found = nullptr;
};

/// One pass of Stockham's Fourier transform, for a radix of 2, 3, 4, 5 or 7. Row 0 of each operand
/// holds real parts and row 1 imaginary ones. With n = radix * groups, roots[e * root_step] must be
/// exp(-2 pi i e / n). Then for k in [0, radix), g in [0, groups) and q in [0, run):
///   out[(g * radix + k) * run + q] =
///       sum over j of in[(j * groups + g) * run + q] * exp(-2 pi i k (j * groups + g) / n)
template <typename T>
struct Butterflies {
  Rows<const T> in{};
  Rows<T> out{};
  Rows<const T> roots{};
  Index root_step = 1;
  Index radix = 2;
  Index groups = 0;
  Index run = 0;
};

/// Every kernel, as X(name, arguments).
#define REDSHANK_KERNELS(X)            \
  X(gemm, Gemm)                        \
  X(pack, Pack)                        \
  X(dot_rows, MatrixVector)            \
  X(combine_rows, MatrixVector)        \
  X(product_float64, Product<double>)  \
  X(product_uint32, Product<uint32_t>) \
  X(product_uint64, Product<uint64_t>) \
  X(depthwise, Depthwise)              \
  X(winograd_weights, WinogradWeights) \
  X(winograd_input, WinogradInput)     \
  X(winograd_output, WinogradOutput)   \
  X(reduce_box, ReduceBox)             \
  X(reduce_rows, ReduceRows)           \
  X(map, Map)                          \
  X(zip, Zip)                          \
  X(normalize, Normalize)              \
  X(softmax, Softmax)                  \
  X(softmax_block, SoftmaxBlock)       \
  X(transpose, Transpose)              \
  X(stream, Stream)                    \
  X(widen, Widen)                      \
  X(blend_rows, Blend<float>)          \
  X(blend_columns, Blend<float>)       \
  X(overlap, Overlap)                  \
  X(butterflies, Butterflies<float>)   \
  X(butterflies_float64, Butterflies<double>)

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name
#define REDSHANK_KERNEL_MEMBER(kernel, Arguments) void (*kernel)(const Arguments&);

// These families have a header, a list and a table of their own.
struct DecoderTable;   // kernels/decoder.h
struct ImageTable;     // kernels/image.h
struct IntegerTable;   // kernels/integer.h
struct LowBitTable;    // kernels/low_bit.h
struct QuantizeTable;  // kernels/quantize.h
struct RoundedTable;   // kernels/rounded.h

struct Table {
  const char* name;
  Index lanes;
  Index panel_width;
  Index tile_rows;

  const DecoderTable* decoder;
  const ImageTable* image;
  const IntegerTable* integer;
  const LowBitTable* low_bit;
  const QuantizeTable* quantize;
  const RoundedTable* rounded;  // null where the processor cannot multiply bfloat16

  REDSHANK_KERNELS(REDSHANK_KERNEL_MEMBER)
};

// Each instruction set defines those of these that cmake/kernels.cmake builds for it.
#define REDSHANK_DECLARE_TABLES(isa)         \
  namespace isa {                            \
  extern const Table kTable;                 \
  extern const DecoderTable kDecoderTable;   \
  extern const ImageTable kImageTable;       \
  extern const IntegerTable kIntegerTable;   \
  extern const LowBitTable kLowBitTable;     \
  extern const QuantizeTable kQuantizeTable; \
  extern const RoundedTable kRoundedTable;   \
  }
REDSHANK_DECLARE_TABLES(baseline)
REDSHANK_DECLARE_TABLES(avx2)
REDSHANK_DECLARE_TABLES(avx_vnni)
REDSHANK_DECLARE_TABLES(avx512)
REDSHANK_DECLARE_TABLES(avx512_vnni)
REDSHANK_DECLARE_TABLES(avx512_bf16)
REDSHANK_DECLARE_TABLES(amx)
REDSHANK_DECLARE_TABLES(dotprod)
REDSHANK_DECLARE_TABLES(i8mm)
#undef REDSHANK_DECLARE_TABLES

}  // namespace redshank::kernels
