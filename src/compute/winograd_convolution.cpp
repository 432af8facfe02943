#include <algorithm>

#include "base/cpu.h"
#include "base/system.h"
#include "compute/convolution.h"
#include "compute/pixel_list.h"

namespace redshank::compute {
namespace {

// Below this, the transforms cost more than the products save.
constexpr Index kFewestChannels = 16;

// Output channels that are multiplied and transformed back together.
constexpr Index kBlockColumns = 64;

/// Blocks are whole panels and whole cache lines.
Index column_unit() { return whole_lines(active_kernels().panel_width); }

// The cost model counts one core's cycles. Two vector multiply-adds start in each; memory brings
// about four bytes; and transforming one vector of one plane, in or out, takes about four.
constexpr double kBytesPerCycle = 4;
constexpr double kTransformCycles = 4;

/// Arithmetic and memory traffic overlap, but not perfectly.
double overlapped(double multiply_adds, double weights) {
  const double computing = multiply_adds / (2 * static_cast<double>(active_kernels().lanes));
  const double loading = weights * kFloatSize / kBytesPerCycle;
  return std::max(computing, loading) + std::min(computing, loading) / 2;
}

}  // namespace

bool fits_winograd(const ConvolutionShape& shape) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const FilterShape& filter = shape.filter;
  const WindowAxis& depth = shape.window.depth();
  return depth.is_identity() && depth.input == 1 && suits(shape.window.height()) &&
         suits(shape.window.width()) && filter.groups == 1 &&
         std::min(filter.channels, filter.outputs) >= kFewestChannels;
}

std::optional<FilterForm> WinogradConvolution::best_form(const ConvolutionShape& shape) {
  if (!fits_winograd(shape)) return std::nullopt;

  const FilterShape& filter = shape.filter;
  const auto pairs = static_cast<double>(filter.channels * filter.outputs);
  const double vectors = static_cast<double>(filter.channels + filter.outputs) /
                         static_cast<double>(active_kernels().lanes);

  std::optional<FilterForm> best;
  double least = overlapped(shape.flops() / 2, 9 * pairs);
  for (const FilterForm form : {FilterForm::Winograd2, FilterForm::Winograd4}) {
    const auto planes = static_cast<double>(winograd_planes(form));
    const double elements =
        planes * static_cast<double>(shape.batch * tile_count(shape.window, winograd_tile(form)));
    const double cost =
        overlapped(elements * pairs, planes * pairs) + elements * vectors * kTransformCycles;

    // A larger form must also earn its memory and its time at load.
    if (cost < 0.9 * least) {
      least = cost;
      best = form;
    }
  }
  return best;
}

WinogradConvolution::WinogradConvolution(const ConvolutionShape& shape, FilterForm form,
                                         int threads)
    : shape_(shape),
      side_(winograd_tile(form)),
      planes_(winograd_planes(form)),
      tiles_(shape.batch * tile_count(shape.window, side_)),
      column_blocks_(ceil_div(shape.filter.outputs, kBlockColumns)),
      shares_blocks_(tiles_ < shape.filter.outputs),
      threads_(threads) {
  const Index tile_rows = active_kernels().tile_rows;
  const Index units = ceil_div(tiles_, tile_rows);
  const Index channels = shape.filter.channels;
  const Index outputs = shape.filter.outputs;

  if (shares_blocks_) {
    // The weights outweigh the image, so each thread takes its own columns and reads them few
    // times.
    tile_blocks_ = ceil_div(units, 12);
    column_blocks_ = std::clamp<Index>(round_up(ceil_div(outputs, kBlockColumns / 2), threads), 1,
                                       std::max<Index>(outputs / column_unit(), 1));
  } else {
    // Each thread takes its own tiles, as many as keep their transforms and products in L2.
    const auto budget = static_cast<Index>(system::level2_cache_size()) * 3 / 4;
    const Index unit_bytes =
        tile_rows * planes_ * (channels + std::min(outputs, kBlockColumns)) * kFloatSize;
    tile_blocks_ = std::min(
        round_up(ceil_div(units, std::clamp<Index>(budget / unit_bytes, 3, 12)), threads), units);
  }

  // An odd number of lines in a plane keeps the planes out of each other's cache sets.
  const Index most_tiles = longest_part(tiles_, tile_rows, tile_blocks_);
  const auto plane_size = [&](Index columns) {
    return whole_lines(most_tiles * columns) | whole_lines(1);
  };
  input_plane_ = plane_size(channels);
  product_plane_ = plane_size(longest_part(outputs, column_unit(), column_blocks_) + column_unit());
}

// The scratch holds a pixel of zeros, each seat's products, and then the transformed input.
Index WinogradConvolution::scratch_bytes() const {
  return (whole_lines(shape_.filter.channels) + planes_ * product_plane_ * threads_ +
          planes_ * input_plane_ * (shares_blocks_ ? 1 : threads_)) *
         kFloatSize;
}

void WinogradConvolution::transform_tile(Rows<const float> input, Index tile, const float* zeros,
                                         float* planes) const {
  const float* pixels[winograd_planes(FilterForm::Winograd4)];
  list_patch(shape_.window, input, locate_tile(shape_.window, side_, tile), side_ + 2, zeros,
             pixels);
  active_kernels().winograd_input({side_, pixels, {planes, input_plane_}, shape_.filter.channels});
}

void WinogradConvolution::finish_columns(const ConvolutionOperands& operands, Span tiles,
                                         Index column_block, const float* planes,
                                         float* products) const {
  const Index channels = shape_.filter.channels;
  const Index outputs = shape_.filter.outputs;

  // No block is narrower than a vector.
  const Span columns = split_without_stub(outputs, column_unit(), column_blocks_, column_block);
  const Index stride = whole_lines(columns.count);

  PackedMatrix weights = operands.filter.matrix(0);
  const Index weights_step = operands.filter.matrix(1).data - weights.data;
  const std::byte* const following =
      weights.data + weights.offset((columns.first + columns.count) % outputs);
  for (Index plane = 0; plane < planes_; ++plane, weights.data += weights_step) {
    multiply(
        {.rows = tiles.count,
         .columns = columns.count,
         .depth = channels,
         .a = {planes + plane * input_plane_, channels},
         .next_b = plane + 1 < planes_ ? weights.data + weights_step + weights.offset(columns.first)
                                       : following,
         .c = {products + plane * product_plane_, stride}},
        weights, columns.first);
  }

  const Index height = shape_.window.height().output;
  const Index width = shape_.window.width().output;
  const Rows<float> output = operands.output;
  for (Index i = 0; i < tiles.count; ++i) {
    const TileCorner at = locate_tile(shape_.window, side_, tiles.first + i);
    const Index row = (at.image * height + at.y) * width + at.x;
    active_kernels().winograd_output(
        {.tile = side_,
         .planes = {products + i * stride, product_plane_},
         .out = {output.data + row * output.stride + columns.first, output.stride},
         .image_width = width,
         .height = std::min(side_, height - at.y),
         .width = std::min(side_, width - at.x),
         .channels = columns.count,
         .epilogue = shifted(operands.epilogue, row, columns.first)});
  }
}

void WinogradConvolution::operator()(const ConvolutionOperands& operands, Crew& crew) const {
  const Index channels = shape_.filter.channels;
  auto* const zeros = static_cast<float*>(operands.scratch);
  float* const products = zeros + whole_lines(channels);
  float* const inputs = products + planes_ * product_plane_ * threads_;
  std::fill_n(zeros, channels, 0.0F);

  // Either `team` is the whole crew and `owner` is seat 0, or `team` is the owner alone.
  const auto run_block = [&](Index block, int owner, Crew& team) {
    const Span tiles = split(tiles_, active_kernels().tile_rows, tile_blocks_, block);
    float* const planes = inputs + owner * planes_ * input_plane_;

    team.for_ranges(tiles.count, 1, [&](Index first, Index last, int) {
      for (Index i = first; i < last; ++i) {
        transform_tile(operands.input, tiles.first + i, zeros, planes + i * channels);
      }
    });
    team.for_each(column_blocks_, [&](Index column_block, int seat) {
      finish_columns(operands, tiles, column_block, planes,
                     products + (owner + seat) * planes_ * product_plane_);
    });
  };

  if (shares_blocks_) {
    for (Index block = 0; block < tile_blocks_; ++block) run_block(block, 0, crew);
    return;
  }
  crew.for_each(tile_blocks_, [&](Index block, int seat) {
    Crew alone;
    run_block(block, seat, alone);
  });
}

}  // namespace redshank::compute
