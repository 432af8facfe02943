#include "vision/hog_blocks.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "vision/border.h"
#include "vision/row_resampler.h"
#include "vision/row_ring.h"
#include "vision/weighed_runs.h"

namespace redshank::vision {
namespace {

/// The weight in one cell of each place along a block: a Gaussian over the block, shared between
/// the two nearest cells.
std::vector<float> cell_weights(Index cell, Index cell_size, Index block_size, double sigma) {
  std::vector<float> weights(block_size);
  for (Index i = 0; i < block_size; ++i) {
    const auto place = static_cast<double>(i);
    const double distance = (place - static_cast<double>(block_size) / 2) / sigma;
    const double in_cells = (place + 0.5) / static_cast<double>(cell_size) - 0.5;
    weights[i] =
        static_cast<float>(std::exp(-distance * distance / 2) *
                           std::max(1 - std::abs(in_cells - static_cast<double>(cell)), 0.0));
  }
  return weights;
}

double sigma_of(const Hog& hog) {
  return static_cast<double>(hog.block.width + hog.block.height) / 8;
}

/// For each column of cells, its sums in a row of blocks.
std::vector<RowResampler> column_sums(const HogGeometry& hog, Index columns) {
  std::vector<RowResampler> sums;
  for (Index cell = 0; cell < hog.cells.width; ++cell) {
    std::vector<float> weights = cell_weights(cell, hog.cell.width, hog.block.width, sigma_of(hog));
    const Index skipped = std::ranges::find_if(weights, std::identity()) - weights.begin();
    std::erase(weights, 0.0F);

    Taps taps(columns, std::ssize(weights));
    for (Index x = 0; x < columns; ++x) {
      taps.first[x] = x * hog.grid.width + skipped;
      std::ranges::copy(weights, taps.weights(x).begin());
    }
    sums.emplace_back(taps, 1);
  }
  return sums;
}

/// Gives the planes of bins for rows of an image, for one thread.
class BinnedRows {
 public:
  BinnedRows(const Image& image, const Hog& hog)
      : image_(image),
        hog_(hog),
        margins_(image.with_channels(1).with_type(ElementType::Float32), {1, 1}, kOutside, {}),
        channel_bytes_(round_up(margins_.row_bytes(), kCacheLine)),
        channel_(image.width),
        levels_(3, image.channels * channel_bytes_),
        bins_(hog.block.height, float_bytes(hog.bins * stride())) {}

  [[nodiscard]] Index stride() const { return round_up(image_.width, 16); }

  const void* operator()(Index y) {
    return bins_.at(y, [&](std::byte* to) {
      image_kernels().bin_gradients({{levels(y - 1), levels(y), levels(y + 1)},
                                     image_.channels,
                                     channel_bytes_ / Index{sizeof(float)},
                                     hog_.bins,
                                     hog_.signed_gradient,
                                     {reinterpret_cast<float*>(to), stride()},
                                     image_.width});
    });
  }

 private:
  static constexpr kernels::Outside kOutside = kernels::Outside::Reflect101;

  const float* levels(Index y) {
    const std::byte* const row = levels_.at(y, [&](std::byte* to) {
      const Index source = Surround{kOutside}.fold(y, image_.height).value_or(0);
      for (Index c = 0; c < image_.channels; ++c) convert(source, c, to + c * channel_bytes_);
    });
    return reinterpret_cast<const float*>(row + margins_.offset());
  }

  void convert(Index y, Index channel, std::byte* row) const {
    const Index width = image_.width;
    auto* const reals = reinterpret_cast<float*>(row + margins_.offset());
    image_kernels().reorder_pixels({image_.row<std::uint8_t>(y),
                                    image_.channels,
                                    channel_.data<std::uint8_t>(),
                                    1,
                                    width,
                                    {static_cast<std::uint8_t>(channel)}});
    image_kernels().convert_pixels({channel_.data(), Depth::UInt8, reals, Depth::Float32, width});
    if (hog_.gamma_correction)
      active_kernels().map({{kernels::UnaryKind::Sqrt}, {reals}, {reals}, 1, width});
    margins_.fill(row);
  }

  const Image& image_;
  const Hog& hog_;
  Margins margins_;
  Index channel_bytes_;
  Scratch channel_;
  RowRing levels_;
  RowRing bins_;
};

/// L2-Hys, with OpenCV's constants, for the blocks that are the columns of a matrix.
void normalize(kernels::Rows<float> blocks, Index length, Index columns, float* scales) {
  const auto scale_by_norm = [&](float bias, float limit) {
    std::fill_n(scales, columns, 0.0F);
    for (Index i = 0; i < length; ++i) {
      const float* const row = blocks.data + i * blocks.stride;
      for (Index x = 0; x < columns; ++x) scales[x] += row[x] * row[x];
    }
    for (Index x = 0; x < columns; ++x) scales[x] = 1 / (std::sqrt(scales[x]) + bias);
    for (Index i = 0; i < length; ++i) {
      float* const row = blocks.data + i * blocks.stride;
      for (Index x = 0; x < columns; ++x) row[x] = std::min(row[x] * scales[x], limit);
    }
  };
  scale_by_norm(0.1F * static_cast<float>(length), 0.2F);
  scale_by_norm(1e-3F, 1);
}

}  // namespace

HogGeometry::HogGeometry(const Call& call, const Hog& hog) : Hog(hog), step(stride.value_or(cell)) {
  constexpr Index kMostWindow = 4096;
  call.require_size(window, "the window", kMostWindow);
  call.require_size(block, "the block", kMostWindow);
  call.require_size(block_stride, "the block's stride", kMostWindow);
  call.require_size(cell, "the cell", kMostWindow);
  call.require_size(step, "the window's stride");
  call.require(bins >= 2 && bins <= 360, "there must be 2 to 360 bins, not {}.", bins);

  for (const auto side : {&Size::width, &Size::height}) {
    call.require(block.*side % cell.*side == 0, "a block of {} is no whole number of cells of {}.",
                 block.*side, cell.*side);
    const Index rest = window.*side - block.*side;
    call.require(rest >= 0 && rest % block_stride.*side == 0,
                 "blocks of {} at a stride of {} do not fill a window of {}.", block.*side,
                 block_stride.*side, window.*side);
    grid.*side = std::gcd(step.*side, block_stride.*side);
    cells.*side = block.*side / cell.*side;
    blocks.*side = rest / block_stride.*side + 1;
  }
}

Size HogGeometry::windows_in(Size image) const {
  const auto along = [](Index length, Index size, Index between) {
    return length < size ? 0 : (length - size) / between + 1;
  };
  return {along(image.width, window.width, step.width),
          along(image.height, window.height, step.height)};
}

HogBlocks::HogBlocks(Call& call, const Image& image, const HogGeometry& geometry)
    : geometry_(geometry) {
  const Index columns = (image.width - geometry.block.width) / geometry.grid.width + 1;
  const Index rows = (image.height - geometry.block.height) / geometry.grid.height + 1;
  const std::vector<RowResampler> across = column_sums(geometry, columns);
  stride_ = across[0].room();
  features_ = Scratch(float_bytes(checked_multiply(rows * stride_, geometry.block_length())));

  std::vector<WeighedRuns> down;
  down.reserve(geometry.cells.height);
  for (Index cell = 0; cell < geometry.cells.height; ++cell)
    down.emplace_back(
        cell_weights(cell, geometry.cell.height, geometry.block.height, sigma_of(geometry)));

  const Index bins = geometry.bins;
  call.for_rows(rows, image.width * bins * geometry.block.height, [&] {
    BinnedRows binned(image, geometry);
    Scratch scratch(float_bytes(bins * binned.stride()));
    return [&, down, binned = std::move(binned), scratch = std::move(scratch)](Index y) mutable {
      auto* const sums = scratch.data<float>();
      for (Index cell_y = 0; cell_y < geometry.cells.height; ++cell_y) {
        down[cell_y].point([&](Index tap) { return binned(y * geometry.grid.height + tap); });
        down[cell_y].weigh(Depth::Float32, sums, Depth::Float32, bins * binned.stride());
        for (Index cell_x = 0; cell_x < geometry.cells.width; ++cell_x) {
          float* const histogram =
              row(y) + (cell_x * geometry.cells.height + cell_y) * bins * stride_;
          for (Index bin = 0; bin < bins; ++bin)
            across[cell_x](sums + bin * binned.stride(), histogram + bin * stride_);
        }
      }
      normalize({row(y), stride_}, geometry.block_length(), columns, sums);
    };
  });
}

float* HogBlocks::row(Index y) const {
  return features_.data<float>() + y * geometry_.block_length() * stride_;
}

void HogBlocks::point_runs(Index window_row, std::vector<const void*>& runs) const {
  const HogGeometry& hog = geometry_;
  const Index length = hog.block_length();
  runs.resize(hog.length());
  const void** run = runs.data();
  for (Index x = 0; x < hog.blocks.width; ++x) {
    for (Index y = 0; y < hog.blocks.height; ++y) {
      const float* const block =
          row((window_row * hog.step.height + y * hog.block_stride.height) / hog.grid.height) +
          x * hog.block_stride.width / hog.grid.width;
      for (Index i = 0; i < length; ++i) *run++ = block + i * stride_;
    }
  }
}

}  // namespace redshank::vision
