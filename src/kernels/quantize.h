// The kernels for eight-bit codes, element by element. The rules in kernels.h hold here too.
//
// Signed codes are passed as the same bytes. All arithmetic is in float32, one rounding to a step:
//
//   decode(code) = (code - zero_point) * scale
//   encode(x)    = saturate(round_to_even(x / scale) + zero_point), and the least code for NaN
#pragma once

#include "kernels/kernels.h"

namespace redshank::kernels {

/// What the bytes of a tensor stand for.
struct ByteCoding {
  float scale = 1;
  int32_t zero_point = 0;
  bool is_signed = false;

  friend bool operator==(const ByteCoding&, const ByteCoding&) = default;
};

/// quantize_bytes: out[i] = encode(in[i]).  dequantize_bytes: out[i] = decode(in[i]).
template <typename In, typename Out>
struct Recode {
  const In* in = nullptr;
  Out* out = nullptr;
  Index count = 0;
  ByteCoding coding{};

  /// If both are set, element i has scales[i] and zero_points[i] in place of the coding's.
  const float* scales = nullptr;
  const float* zero_points = nullptr;
};

using QuantizeBytes = Recode<float, uint8_t>;
using DequantizeBytes = Recode<uint8_t, float>;

/// The least and the greatest of zero and the elements. Both are NaN if any element is.
struct FindRange {
  const float* in = nullptr;
  Index count = 0;
  float* least = nullptr;
  float* most = nullptr;
};

/// out[i] = min(max(encode(kind(decode(a[i]), decode(b[i]))), least), most), for Add, Subtract or
/// Multiply. `out` may be either operand.
struct ZipCodes {
  BinaryKind kind = BinaryKind::Add;
  const uint8_t* a = nullptr;
  const uint8_t* b = nullptr;
  uint8_t* out = nullptr;
  Index count = 0;
  ByteCoding a_coding{};
  ByteCoding b_coding{};
  ByteCoding out_coding{};
  int32_t least = 0;  // both are codes of the output's type
  int32_t most = 0;
};

/// out[i] = table[in[i]]. `out` may be `in`.
struct LookUpCodes {
  const uint8_t* table = nullptr;
  const uint8_t* in = nullptr;
  uint8_t* out = nullptr;
  Index count = 0;
};

/// Over the codes in[i * steps[0] + j * steps[1] + k * steps[2] + c] of a box, which may be empty:
///   max_codes:     out[c] = the greatest, in the input's coding
///   average_codes: out[c] = saturate(round_to_even(sum * ratio / divisor) + its zero point)
/// The sum is of code - zero point, and is exact up to 2^24. `ratio` is of the two scales.
struct PoolCodes {
  const uint8_t* in = nullptr;
  Index extents[3] = {};
  Index steps[3] = {};
  uint8_t* out = nullptr;
  Index channels = 0;
  ByteCoding in_coding{};
  ByteCoding out_coding{};
  float divisor = 1;
};

/// out(c, r) = in(r, c), for a matrix of at least kLeastSide rows and columns.
struct TransposeBytes {
  static constexpr Index kLeastSide = 16;

  Rows<const uint8_t> in{};
  Rows<uint8_t> out{};
  Index rows = 0;
  Index columns = 0;
};

#define REDSHANK_QUANTIZE_KERNELS(X)   \
  X(quantize_bytes, QuantizeBytes)     \
  X(dequantize_bytes, DequantizeBytes) \
  X(find_range, FindRange)             \
  X(zip_codes, ZipCodes)               \
  X(look_up_codes, LookUpCodes)        \
  X(max_codes, PoolCodes)              \
  X(average_codes, PoolCodes)          \
  X(transpose_bytes, TransposeBytes)

struct QuantizeTable {
  REDSHANK_QUANTIZE_KERNELS(REDSHANK_KERNEL_MEMBER)
};

}  // namespace redshank::kernels
