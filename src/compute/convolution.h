// Convolution of channels-last images. Each is a matrix with a row for every pixel of the batch.
#pragma once

#include <optional>
#include <variant>

#include "compute/filter.h"
#include "compute/window.h"

namespace redshank::compute {

struct ConvolutionShape {
  Index batch = 1;
  Window window{};
  FilterShape filter{};

  [[nodiscard]] Index output_rows() const { return batch * window.output_pixels(); }
  [[nodiscard]] double flops() const;
};

struct ConvolutionOperands {
  Rows<const float> input;
  const Filter& filter;
  Rows<float> output;
  Epilogue epilogue;
  void* scratch;
};

/// A GEMM whose rows are read through pointers to the pixels under each tap, so nothing is
/// unfolded.
class DirectConvolution {
 public:
  DirectConvolution(const ConvolutionShape& shape, int threads);
  [[nodiscard]] Index scratch_bytes() const;
  void operator()(const ConvolutionOperands& operands, Crew& crew) const;

 private:
  ConvolutionShape shape_;
  Blocking blocking_;
  Index seat_pointers_;
  int threads_;
};

class DepthwiseConvolution {
 public:
  DepthwiseConvolution(const ConvolutionShape& shape, int threads);
  [[nodiscard]] static Index scratch_bytes() { return 0; }
  void operator()(const ConvolutionOperands& operands, Crew& crew) const;

  /// Some pixels and channels of one line of output.
  struct Piece {
    std::span<const float* const> rows;  // the lines under the window; null for padding
    Index pixel_stride;
    Span pixels;
    Span channels;
    Rows<float> output;  // this, the rows and the epilogue start at the first of the channels
    Epilogue epilogue;
  };

  static void run_piece(const WindowAxis& width, const Filter& filter, const Piece& piece);

 private:
  void run_line(const ConvolutionOperands& operands, Index line, Span pixels, Span channels) const;

  ConvolutionShape shape_;
  Index lines_;
  Index pieces_;  // of each line
  Index channel_blocks_;
};

/// Whether a convolution is 3x3 on a plane, with no strides, dilations or groups, and has enough
/// channels to pay for Winograd's transforms.
bool fits_winograd(const ConvolutionShape& shape);

/// Transforms a block of tiles, multiplies each plane by its weights, and transforms back.
class WinogradConvolution {
 public:
  WinogradConvolution(const ConvolutionShape& shape, FilterForm form, int threads);
  [[nodiscard]] Index scratch_bytes() const;
  void operator()(const ConvolutionOperands& operands, Crew& crew) const;

  /// The form that a cost model expects to be quickest, if Winograd's can serve the shape.
  static std::optional<FilterForm> best_form(const ConvolutionShape& shape);

 private:
  void transform_tile(Rows<const float> input, Index tile, const float* zeros, float* planes) const;
  void finish_columns(const ConvolutionOperands& operands, Span tiles, Index column_block,
                      const float* planes, float* products) const;

  ConvolutionShape shape_;
  Index side_;
  Index planes_;
  Index tiles_;
  Index tile_blocks_;
  Index column_blocks_;
  bool shares_blocks_;  // whether the threads work on one block of tiles together
  Index input_plane_;   // the floats in one plane of a block's transformed input
  Index product_plane_;
  int threads_;
};

/// The form of weights that suits a shape. It depends on nothing else, so neither do results.
FilterForm choose_form(const ConvolutionShape& shape, bool allow_winograd);

/// Whether the rounded form, where it is allowed, is faster than those.
bool prefers_rounding(const FilterShape& filter, bool may_be_winograd);

/// Whichever of the above reads weights of the given form.
class Convolution {
 public:
  Convolution(const ConvolutionShape& shape, FilterForm form, int threads);
  [[nodiscard]] Index scratch_bytes() const;
  void operator()(const ConvolutionOperands& operands, Crew& crew) const;

 private:
  using Algorithm = std::variant<DirectConvolution, DepthwiseConvolution, WinogradConvolution>;
  static Algorithm choose(const ConvolutionShape& shape, FilterForm form, int threads);

  Algorithm algorithm_;
};

}  // namespace redshank::compute
