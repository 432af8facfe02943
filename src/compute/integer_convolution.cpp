#include "compute/integer_convolution.h"

#include <algorithm>
#include <numeric>

#include "base/buffer.h"
#include "base/system.h"
#include "compute/pixel_list.h"

namespace redshank::compute {
namespace {

using kernels::kIntegerWinogradPlanes;
using kernels::kIntegerWinogradTile;
using kernels::kStepDepth;

constexpr Index kSumSize = sizeof(std::int32_t);

// Fewer bytes to gather, or depthwise products, than this do not pay for a task.
constexpr Index kLeastTaskWork = 40'000;

// Nor do fewer dense products than this, which take about four microseconds.
constexpr double kLeastProducts = 400'000;

// With fewer rows than this, a window spends too much of its time waiting for weights.
constexpr Index kFewestRows = 48;

// A depthwise task lists the pixels of about this many rows, which keeps the list in L1.
constexpr Index kDepthwiseRows = 128;

Index in_lines(Index bytes) { return round_up(bytes, kCacheLine); }

bool divides_rows(const ConvolutionShape& shape, int threads) {
  return shape.output_rows() >= kFewestRows * threads;
}

/// The epilogue of the window that starts at (row, column).
IntegerEpilogue shifted(IntegerEpilogue epilogue, Index row, Index column) {
  const Index size = epilogue.result == kernels::IntegerResult::Codes ? 1 : kSumSize;
  epilogue.out.data =
      static_cast<std::byte*>(epilogue.out.data) + (row * epilogue.out.stride + column) * size;
  epilogue.offsets += column;
  epilogue.scales += column;
  epilogue.reals = compute::shifted(epilogue.reals, row, column);
  return epilogue;
}

/// Writes a pixel of the zero point, to stand for the padding.
const std::uint8_t* padding_pixel(const IntegerImage& input, Index channels, std::byte* room) {
  auto* const pixel = reinterpret_cast<std::uint8_t*>(room);
  std::fill_n(pixel, channels, input.zero_point);
  return pixel;
}

/// A pointwise convolution's batch of images is one long line.
ConvolutionShape as_line(const ConvolutionShape& shape) {
  ConvolutionShape line{.filter = shape.filter};
  line.window.axes[2] = {.input = shape.output_rows(), .output = shape.output_rows()};
  return line;
}

Index winograd_tiles(const ConvolutionShape& shape) {
  return shape.batch * tile_count(shape.window, kIntegerWinogradTile);
}

}  // namespace

IntegerBlocking::IntegerBlocking(const ConvolutionShape& shape, int threads) {
  constexpr Index kMostRows = 256;
  constexpr Index kTasksPerThread = 8;

  const FilterShape& filter = shape.filter;
  const Index rows = shape.output_rows();
  const Index columns = filter.groups * filter.outputs;
  const Index depth = filter.tap_count() * filter.channels;

  // A product of few rows waits for its weights as long as one of eight rows computes, and storing
  // a sum takes as long as 32 products.
  const double work = static_cast<double>(std::max<Index>(rows, 8)) * static_cast<double>(columns) *
                      static_cast<double>(depth + 32);
  const auto tasks = static_cast<Index>(
      std::clamp(work / kLeastProducts, 1.0,
                 threads == 1 ? 1.0 : static_cast<double>(kTasksPerThread * threads)));

  // A window's rows take up to half of L2.
  const auto room = static_cast<Index>(system::level2_cache_size()) / 2;
  row_blocks = ceil_div(rows, std::clamp(room / (depth + 1), kFewestRows, kMostRows));
  if (tasks > 1 && divides_rows(shape, threads)) row_blocks = round_up(row_blocks, threads);

  column_unit = filter.groups > 1 ? filter.outputs : integer_kernels().panel_width;
  column_blocks = std::min(ceil_div(tasks, row_blocks), ceil_div(columns, column_unit));

  // Threads that no columns are left for take fewer rows.
  row_blocks =
      std::max(row_blocks, std::min(ceil_div(std::min<Index>(tasks, threads), column_blocks),
                                    ceil_div(rows, integer_kernels().tile_rows)));
}

DirectIntegerConvolution::DirectIntegerConvolution(const ConvolutionShape& shape,
                                                   const IntegerFilter& filter, bool is_signed,
                                                   int threads)
    : shape_(shape.window.is_identity() ? as_line(shape) : shape),
      depth_(shape.filter.tap_count() * shape.filter.channels),
      blocking_(shape, threads),
      gathers_(!shape.window.is_identity() || is_signed || depth_ % kStepDepth != 0),
      sums_rows_(!filter.zero_points.empty()),
      shares_rows_(shape.filter.groups == 1 && blocking_.column_blocks > 1),
      blocks_(shares_rows_ ? 1 : threads) {
  const Index rows = shares_rows_ ? shape.output_rows()
                                  : longest_part(shape.output_rows(), integer_kernels().tile_rows,
                                                 blocking_.row_blocks);
  sums_bytes_ = sums_rows_ ? in_lines(rows * kSumSize) : 0;
  block_bytes_ =
      sums_bytes_ + (gathers_ ? in_lines(checked_multiply(rows, round_up(depth_, kStepDepth))) : 0);
}

Index DirectIntegerConvolution::scratch_bytes() const { return blocks_ * block_bytes_; }

/// One of the blocks in the scratch, from a row on.
DirectIntegerConvolution::Block DirectIntegerConvolution::block(std::byte* scratch, Index index,
                                                                Index row) const {
  std::byte* const start = scratch + index * block_bytes_;
  const Index stride = round_up(depth_, kStepDepth);
  return {sums_rows_ ? reinterpret_cast<std::int32_t*>(start) + row : nullptr,
          {gathers_ ? reinterpret_cast<std::uint8_t*>(start + sums_bytes_) + row * stride : nullptr,
           stride}};
}

Rows<const std::uint8_t> DirectIntegerConvolution::rows_of(const IntegerImage& input, Index group,
                                                           Index row, const Block& block) const {
  if (gathers_) return {block.rows.data, block.rows.stride};
  return {input.codes.data + row * input.codes.stride + group * depth_, input.codes.stride};
}

void DirectIntegerConvolution::prepare_rows(const IntegerImage& input, Index group, Span rows,
                                            const Block& block) const {
  const WindowAxis& width = shape_.window.width();
  const Index channels = shape_.filter.channels;
  const Rows<const std::uint8_t> codes{input.codes.data + group * channels, input.codes.stride};

  if (gathers_) {
    for_each_line(shape_.window, rows, [&](Index line, Span pixels, Index done) {
      const auto lines = list_lines(shape_.window, codes, line);
      integer_kernels().integer_gather(
          {.input_rows = lines.data(),
           .is_signed = input.is_signed,
           .fill = input.unsigned_zero_point(),
           .input_width = width.input,
           .pixel_stride = codes.stride,
           .channels = channels,
           .height = std::ssize(lines),
           .width = width.taps,
           .stride = width.stride,
           .dilation = width.dilation,
           .padding = -width.position(pixels.first, 0),
           .out = {block.rows.data + done * block.rows.stride, block.rows.stride},
           .output_width = pixels.count});
    });
  }
  if (sums_rows_) {
    integer_kernels().integer_row_sums(
        {rows_of(input, group, rows.first, block), rows.count, depth_, block.sums});
  }
}

void DirectIntegerConvolution::operator()(const IntegerOperands& operands, Crew& crew) const {
  const IntegerFilter& filter = operands.filter;
  const Index outputs = filter.shape.outputs;
  const Index panel_width = integer_kernels().panel_width;

  if (shares_rows_ && block_bytes_ > 0) {
    crew.for_ranges(
        shape_.output_rows(), kLeastTaskWork / (depth_ + 1), [&](Index first, Index last, int) {
          prepare_rows(operands.input, 0, {first, last - first}, block(operands.scratch, 0, first));
        });
  }

  crew.for_each(blocking_.row_blocks * blocking_.column_blocks, [&](Index index, int seat) {
    const Span rows = split(shape_.output_rows(), integer_kernels().tile_rows, blocking_.row_blocks,
                            index / blocking_.column_blocks);
    const Span columns = split(filter.shape.groups * outputs, blocking_.column_unit,
                               blocking_.column_blocks, index % blocking_.column_blocks);
    const Block own =
        shares_rows_ ? block(operands.scratch, 0, rows.first) : block(operands.scratch, seat, 0);

    const Index end = columns.first + columns.count;
    for (Index column = columns.first; column < end; column += outputs) {
      const Index group = column / outputs;
      if (!shares_rows_) prepare_rows(operands.input, group, rows, own);
      integer_kernels().integer_gemm(
          {.rows = rows.count,
           .columns = std::min(end - column, outputs),
           .a = rows_of(operands.input, group, rows.first, own),
           .panels = filter.panels + group * ceil_div(outputs, panel_width) +
                     column % outputs / panel_width,
           .packed = filter.data,
           .zero_points = sums_rows_ ? filter.zero_points.data() + column : nullptr,
           .row_sums = own.sums,
           .epilogue = shifted(operands.epilogue, rows.first, column)});
    }
  });
}

DepthwiseIntegerConvolution::DepthwiseIntegerConvolution(const ConvolutionShape& shape, int threads)
    : shape_(shape), row_blocks_(ceil_div(shape.output_rows(), kDepthwiseRows)), threads_(threads) {
  // Threads divide a small image by channels and a large one by rows, as the products around it do.
  if (divides_rows(shape, threads)) {
    row_blocks_ = round_up(row_blocks_, threads);
  } else {
    channel_blocks_ = std::clamp<Index>(shape.filter.groups / Index{kCacheLine}, 1, threads);
  }

  const Index rows = longest_part(shape.output_rows(), integer_kernels().tile_rows, row_blocks_);
  seat_pointers_ = whole_lines(checked_multiply(rows, shape.window.taps()));
}

// The scratch holds each seat's pointers, and then the padding.
Index DepthwiseIntegerConvolution::scratch_bytes() const {
  return checked_multiply(seat_pointers_, threads_ * Index{sizeof(void*)}) + shape_.filter.groups;
}

void DepthwiseIntegerConvolution::operator()(const IntegerOperands& operands, Crew& crew) const {
  const IntegerImage& input = operands.input;
  const Index total = shape_.filter.groups;
  const Index taps = shape_.window.taps();
  const auto* const weights = reinterpret_cast<const std::int16_t*>(operands.filter.data);
  auto* const lists = reinterpret_cast<const std::uint8_t**>(operands.scratch);
  const std::uint8_t* const padding =
      padding_pixel(input, total, reinterpret_cast<std::byte*>(lists + threads_ * seat_pointers_));

  const auto run_block = [&](Index row_block, Index channel_block, const std::uint8_t** pixels) {
    const Span rows =
        split(shape_.output_rows(), integer_kernels().tile_rows, row_blocks_, row_block);
    const Span channels = split_without_stub(total, kCacheLine, channel_blocks_, channel_block);
    list_pixels(shape_.window, {input.codes.data + channels.first, input.codes.stride}, rows,
                padding, pixels);
    integer_kernels().integer_depthwise(
        {.pixels = pixels,
         .is_signed = input.is_signed,
         .rows = rows.count,
         .taps = taps,
         .channels = channels.count,
         .weights = {weights + 2 * channels.first, 2 * total},
         .epilogue = shifted(operands.epilogue, rows.first, channels.first)});
  };

  const Index work = shape_.output_rows() / row_blocks_ * (total / channel_blocks_) * taps;
  crew.for_ranges(row_blocks_ * channel_blocks_, kLeastTaskWork / (work + 1),
                  [&](Index first, Index last, int seat) {
                    for (Index i = first; i < last; ++i)
                      run_block(i % row_blocks_, i / row_blocks_, lists + seat * seat_pointers_);
                  });
}

bool WinogradIntegerConvolution::suits(const ConvolutionShape& shape) {
  // Its weights are eight times as large. With fewer tiles to share them, it waits for memory
  // longer than the direct form computes.
  constexpr Index kFewestTiles = 12;

  // It multiplies a quarter as often for a whole tile, and a little more slowly.
  const Index tiles = winograd_tiles(shape);
  return integer_kernels().prefers_winograd && fits_winograd(shape) &&
         shape.filter.channels % 4 == 0 && shape.filter.channels >= integer_kernels().panel_width &&
         tiles >= kFewestTiles &&
         shape.output_rows() / tiles >= kIntegerWinogradTile * kIntegerWinogradTile / 2;
}

WinogradIntegerConvolution::WinogradIntegerConvolution(const ConvolutionShape& shape, int threads)
    : shape_(shape), tiles_(winograd_tiles(shape)), threads_(threads) {
  const kernels::IntegerTable& kernels = integer_kernels();
  const Index channels = shape.filter.channels;
  const Index units = ceil_div(tiles_, kernels.tile_rows);

  // A block's transformed input takes up to half of L2, but it has enough tiles to be worth
  // streaming the weights for. Threads that are left without a block divide the columns.
  constexpr Index kFewestUnits = 4;
  const Index unit_bytes = kernels.tile_rows * kIntegerWinogradPlanes * channels * 2;
  const Index most_units =
      std::clamp(static_cast<Index>(system::level2_cache_size()) / 2 / unit_bytes, kFewestUnits,
                 2 * kFewestUnits);
  tile_blocks_ = ceil_div(units, most_units);
  if (round_up(tile_blocks_, threads) * kFewestUnits <= units + threads)
    tile_blocks_ = std::min(round_up(tile_blocks_, threads), units);
  column_blocks_ = tile_blocks_ >= Index{4} * threads
                       ? 1
                       : std::min(threads / std::gcd<Index>(tile_blocks_, threads),
                                  ceil_div(shape.filter.outputs, kernels.panel_width));

  // An odd number of lines in a plane keeps the planes out of each other's cache sets.
  const Index most_tiles = longest_part(tiles_, kernels.tile_rows, tile_blocks_);
  const Index plane_bytes = in_lines(most_tiles * channels * 2) | Index{kCacheLine};
  input_plane_ = plane_bytes / 2;
  products_bytes_ = in_lines(most_tiles * kIntegerWinogradPlanes * kernels.panel_width * kSumSize);
  seat_bytes_ = products_bytes_ + kIntegerWinogradPlanes * plane_bytes;
}

// The scratch holds each seat's products and transformed input, and then the padding.
Index WinogradIntegerConvolution::scratch_bytes() const {
  return threads_ * seat_bytes_ + shape_.filter.channels;
}

void WinogradIntegerConvolution::run_block(const IntegerOperands& operands, Span tiles,
                                           Span columns, const std::uint8_t* padding,
                                           std::byte* own) const {
  const kernels::IntegerTable& kernels = integer_kernels();
  const IntegerImage& input = operands.input;
  const Index channels = shape_.filter.channels;
  const Index height = shape_.window.height().output;
  const Index width = shape_.window.width().output;
  const auto* const weights = reinterpret_cast<const std::int16_t*>(operands.filter.data);
  auto* const products = reinterpret_cast<std::int32_t*>(own);
  auto* const planes = reinterpret_cast<std::int16_t*>(own + products_bytes_);

  SmallVector<TileCorner, 32> corners;
  for (Index i = 0; i < tiles.count; ++i) {
    corners.push_back(locate_tile(shape_.window, kIntegerWinogradTile, tiles.first + i));
    const std::uint8_t* pixels[kIntegerWinogradPlanes];
    list_patch(shape_.window, input.codes, corners.back(), kIntegerWinogradTile + 2, padding,
               pixels);
    kernels.integer_winograd_input({.pixels = pixels,
                                    .is_signed = input.is_signed,
                                    .zero_point = input.unsigned_zero_point(),
                                    .planes = {planes + i * channels, input_plane_},
                                    .channels = channels});
  }

  const Index end = columns.first + columns.count;
  for (Index column = columns.first; column < end; column += kernels.panel_width) {
    kernels.integer_winograd_products(
        {.inputs = {planes, input_plane_},
         .weights = weights + column * kIntegerWinogradPlanes * channels,
         .tiles = tiles.count,
         .channels = channels,
         .products = products});

    kernels::IntegerWinogradOutput tile{.products = products,
                                        .image_width = width,
                                        .columns = std::min(kernels.panel_width, end - column),
                                        .epilogue = shifted(operands.epilogue, 0, column)};
    for (const auto [image, y, x] : corners) {
      tile.row = (image * height + y) * width + x;
      tile.height = std::min(kIntegerWinogradTile, height - y);
      tile.width = std::min(kIntegerWinogradTile, width - x);
      kernels.integer_winograd_output(tile);
      tile.products += kIntegerWinogradPlanes * kernels.panel_width;
    }
  }
}

void WinogradIntegerConvolution::operator()(const IntegerOperands& operands, Crew& crew) const {
  const kernels::IntegerTable& kernels = integer_kernels();
  const std::uint8_t* const padding = padding_pixel(operands.input, shape_.filter.channels,
                                                    operands.scratch + threads_ * seat_bytes_);

  crew.for_each(tile_blocks_ * column_blocks_, [&](Index index, int seat) {
    run_block(
        operands, split(tiles_, kernels.tile_rows, tile_blocks_, index % tile_blocks_),
        split(shape_.filter.outputs, kernels.panel_width, column_blocks_, index / tile_blocks_),
        padding, operands.scratch + seat * seat_bytes_);
  });
}

IntegerConvolution::Algorithm IntegerConvolution::choose(ConvolutionShape shape,
                                                         const IntegerFilter& filter,
                                                         bool is_signed, int threads) {
  shape.filter = filter.shape;
  switch (filter.form) {
    case IntegerForm::Depthwise: return DepthwiseIntegerConvolution(shape, threads);
    case IntegerForm::Winograd: return WinogradIntegerConvolution(shape, threads);
    default: return DirectIntegerConvolution(shape, filter, is_signed, threads);
  }
}

IntegerConvolution::IntegerConvolution(const ConvolutionShape& shape, const IntegerFilter& filter,
                                       bool is_signed, int threads)
    : algorithm_(choose(shape, filter, is_signed, threads)),
      terms_bytes_(in_lines((std::ssize(filter.sums) + integer_kernels().panel_width) * kSumSize)) {
}

Index IntegerConvolution::scratch_bytes() const {
  return 2 * terms_bytes_ +
         std::visit([](const auto& algorithm) { return algorithm.scratch_bytes(); }, algorithm_);
}

void IntegerConvolution::operator()(IntegerOperands operands, const Scales& scales,
                                    Crew& crew) const {
  auto* const offsets = reinterpret_cast<std::int32_t*>(operands.scratch);
  auto* const factors = reinterpret_cast<float*>(operands.scratch + terms_bytes_);
  const IntegerFilter& filter = operands.filter;
  const std::uint32_t zero_point = operands.input.unsigned_zero_point();

  std::ranges::transform(filter.offsets, filter.sums, offsets,
                         [=](std::uint32_t offset, std::uint32_t sum) {
                           return static_cast<std::int32_t>(offset - zero_point * sum);
                         });
  float* const last = std::ranges::transform(scales.w_scales, factors, [=](float w_scale) {
                        return scales.x_scale * w_scale / scales.y_scale;
                      }).out;
  std::fill_n(last, integer_kernels().panel_width, 0.0F);  // lest stray subnormals slow the kernels

  operands.epilogue.offsets = offsets;
  operands.epilogue.scales = factors;
  operands.scratch += 2 * terms_bytes_;
  std::visit([&](const auto& algorithm) { algorithm(operands, crew); }, algorithm_);
}

}  // namespace redshank::compute
