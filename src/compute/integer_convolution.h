// Exact convolution of eight-bit, channels-last images. A matrix product is the pointwise case.
#pragma once

#include <cstdint>
#include <variant>

#include "compute/convolution.h"
#include "compute/integer_filter.h"

namespace redshank::compute {

using kernels::IntegerEpilogue;

/// Activations, as a matrix with a row for every pixel of the batch.
struct IntegerImage {
  Rows<const std::uint8_t> codes{};
  bool is_signed = false;
  std::uint8_t zero_point = 0;  // in the codes' own form

  /// The zero point as the kernels read it.
  [[nodiscard]] std::uint8_t unsigned_zero_point() const {
    return is_signed ? zero_point ^ 0x80 : zero_point;
  }
};

struct IntegerOperands {
  IntegerImage input;
  const IntegerFilter& filter;
  IntegerEpilogue epilogue;
  std::byte* scratch;
};

/// Cuts a product into windows, which threads take in runs of whole rows if there are enough. One
/// layer then finds its input in the cache where the last left it.
struct IntegerBlocking {
  IntegerBlocking(const ConvolutionShape& shape, int threads);

  Index row_blocks;
  Index column_blocks;
  Index column_unit;
};

/// Unsigned rows that need no rearranging are multiplied where they lie. Others are gathered a
/// block at a time, because a panel's steps are in no order of taps.
class DirectIntegerConvolution {
 public:
  DirectIntegerConvolution(const ConvolutionShape& shape, const IntegerFilter& filter,
                           bool is_signed, int threads);
  [[nodiscard]] Index scratch_bytes() const;
  void operator()(const IntegerOperands& operands, Crew& crew) const;

 private:
  /// Room for some rows of one group, and for their sums.
  struct Block {
    std::int32_t* sums;
    Rows<std::uint8_t> rows;
  };

  [[nodiscard]] Block block(std::byte* scratch, Index index, Index row) const;
  [[nodiscard]] Rows<const std::uint8_t> rows_of(const IntegerImage& input, Index group, Index row,
                                                 const Block& block) const;
  void prepare_rows(const IntegerImage& input, Index group, Span rows, const Block& block) const;

  ConvolutionShape shape_;
  Index depth_;
  IntegerBlocking blocking_;
  bool gathers_;
  bool sums_rows_;
  bool shares_rows_;  // whether one block holds every row, for all the threads
  Index blocks_;
  Index sums_bytes_;
  Index block_bytes_;
};

class DepthwiseIntegerConvolution {
 public:
  DepthwiseIntegerConvolution(const ConvolutionShape& shape, int threads);
  [[nodiscard]] Index scratch_bytes() const;
  void operator()(const IntegerOperands& operands, Crew& crew) const;

 private:
  ConvolutionShape shape_;
  Index row_blocks_;
  Index channel_blocks_ = 1;
  Index seat_pointers_;
  int threads_;
};

/// Transforms a block of tiles, and takes it through the weights a panel at a time.
class WinogradIntegerConvolution {
 public:
  WinogradIntegerConvolution(const ConvolutionShape& shape, int threads);
  [[nodiscard]] Index scratch_bytes() const;
  void operator()(const IntegerOperands& operands, Crew& crew) const;

  /// Whether this can serve the shape, and is expected to be quicker than the direct form.
  static bool suits(const ConvolutionShape& shape);

 private:
  void run_block(const IntegerOperands& operands, Span tiles, Span columns,
                 const std::uint8_t* padding, std::byte* own) const;

  ConvolutionShape shape_;
  Index tiles_;
  Index tile_blocks_;
  Index column_blocks_;
  Index input_plane_;  // the elements in one plane of a block's transformed input
  Index products_bytes_;
  Index seat_bytes_;
  int threads_;
};

/// Whichever of the above reads the filter's form.
class IntegerConvolution {
 public:
  IntegerConvolution(const ConvolutionShape& shape, const IntegerFilter& filter, bool is_signed,
                     int threads);
  [[nodiscard]] Index scratch_bytes() const;

  /// The epilogue's offsets and scales are worked out here, and lie in the scratch. A column's
  /// scale is x_scale * w_scales[column] / y_scale.
  struct Scales {
    float x_scale;
    std::span<const float> w_scales;
    float y_scale;
  };
  void operator()(IntegerOperands operands, const Scales& scales, Crew& crew) const;

 private:
  using Algorithm = std::variant<DirectIntegerConvolution, DepthwiseIntegerConvolution,
                                 WinogradIntegerConvolution>;
  static Algorithm choose(ConvolutionShape shape, const IntegerFilter& filter, bool is_signed,
                          int threads);

  Algorithm algorithm_;
  Index terms_bytes_;  // of the offsets, and again of the scales
};

}  // namespace redshank::compute
