#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "kernels/quantize.h"
#include "vision/pieces.h"

namespace redshank::vision {
namespace {

/// Has count(y, counts) add each row to `size` counts, and gives their totals.
template <typename Count>
std::vector<Index> count_rows(Call& call, const Image& in, Index size, const Count& count) {
  // A band has too few pixels to overflow its counts.
  const Index most_rows = std::numeric_limits<std::int32_t>::max() / in.width;
  const Index bands = std::max(ceil_div(in.height, most_rows),
                               std::min<Index>(call.crew().size(), in.height * in.width >> 16));
  std::vector<Scratch> counts(bands);
  call.crew().for_each(bands, [&](Index band, int /*seat*/) {
    counts[band] = Scratch(checked_multiply(size, sizeof(std::uint32_t)));
    for (Index y = in.height * band / bands; y < in.height * (band + 1) / bands; ++y)
      count(y, counts[band].data<std::uint32_t>());
  });

  std::vector<Index> totals(size);
  for (const Scratch& band : counts)
    std::ranges::transform(totals, std::span(band.data<std::uint32_t>(), size), totals.begin(),
                           std::plus());
  return totals;
}

/// How many of each level every channel has, as channels x levels.
std::vector<Index> count_bytes(Call& call, const Image& in) {
  // Neighbours count in different tables, or each would wait for the last one's store. Any number
  // of channels divides this. The spacing keeps the tables from aliasing in the cache.
  constexpr Index kTables = 12;
  constexpr Index kSpacing = kLevels + 16;

  const Index length = in.row_elements();
  const std::vector<Index> tables =
      count_rows(call, in, kTables * kSpacing, [&in, length](Index y, std::uint32_t* counts) {
        const auto* const row = in.row<std::uint8_t>(y);
        Index i = 0;
        for (; i + kTables <= length; i += kTables) {
#pragma GCC unroll 12
          for (Index table = 0; table < kTables; ++table)
            ++counts[table * kSpacing + row[i + table]];
        }
        for (; i < length; ++i) ++counts[i % kTables * kSpacing + row[i]];
      });

  std::vector<Index> counts(in.channels * kLevels);
  for (Index table = 0; table < kTables; ++table) {
    for (Index level = 0; level < kLevels; ++level)
      counts[table % in.channels * kLevels + level] += tables[table * kSpacing + level];
  }
  return counts;
}

class Bins {
 public:
  Bins(Index count, std::array<double, 2> range) : count_(count), low_(range[0]), high_(range[1]) {}

  [[nodiscard]] std::optional<Index> of(double value) const {
    if (value >= low_ && value < high_) {
      const double place = (value - low_) * static_cast<double>(count_) / (high_ - low_);
      return std::min(static_cast<Index>(place), count_ - 1);
    }
    return std::nullopt;
  }

 private:
  Index count_;
  double low_;
  double high_;
};

}  // namespace

Tensor calc_hist(const Tensor& image, std::int64_t bins, std::array<double, 2> range) {
  constexpr Index kMostBins = Index{1} << 24;
  Call call("calc_hist");
  const Image in = call.input(image);
  call.require(bins >= 1 && bins <= kMostBins, "there must be 1 to {} bins, not {}.", kMostBins,
               bins);
  call.require(range[0] < range[1] && std::isfinite((range[1] - range[0]) * kMostBins),
               "the range must rise and be finite, but is from {} to {}.", range[0], range[1]);

  const Bins binning(bins, range);
  const Index channels = in.channels;
  std::vector<Index> counts(bins * channels);
  if (in.type == ElementType::UInt8) {
    for (Index i = 0; const Index count : count_bytes(call, in)) {
      if (const auto bin = binning.of(static_cast<double>(i % kLevels)))
        counts[*bin * channels + i / kLevels] += count;
      ++i;
    }
  } else {
    counts = visit_type<kPixels>(in.type, [&]<typename T>(std::type_identity<T>) {
      return count_rows(call, in, bins * channels, [&](Index y, auto* to) {
        const T* element = in.row<T>(y);
        for (Index x = 0; x < in.width; ++x) {
          for (Index c = 0; c < channels; ++c) {
            if (const auto bin = binning.of(*element++)) ++to[*bin * channels + c];
          }
        }
      });
    });
  }

  Tensor result = in.has_channel_axis ? allocate(ElementType::Int64, {bins, channels})
                                      : allocate(ElementType::Int64, {bins});
  std::ranges::copy(counts, result.elements<Index>().begin());
  return result;
}

Tensor equalize_hist(const Tensor& image, const Tensor& out) {
  Call call("equalize_hist");
  const Image in = call.gray_input(image, ElementType::UInt8);
  const Image result = call.output(out, in, InPlace::Yes);

  // The darkest level becomes black, unless it is the only one.
  const std::vector<Index> counts = count_bytes(call, in);
  const Index darkest = std::ranges::find_if(counts, std::identity()) - counts.begin();
  const Index others = in.width * in.height - counts[darkest];
  std::array<std::uint8_t, kLevels> table{};
  if (others == 0) {
    table[darkest] = static_cast<std::uint8_t>(darkest);
  } else {
    const float scale = 255 / static_cast<float>(others);
    for (Index level = darkest + 1, below = 0; level < kLevels; ++level) {
      below += counts[level];
      table[level] = static_cast<std::uint8_t>(std::lrint(static_cast<float>(below) * scale));
    }
  }

  for_pieces(call, {in, result}, [&](Piece piece) {
    active_kernels().quantize->look_up_codes(
        {table.data(), piece.in<std::uint8_t>(in), piece.in<std::uint8_t>(result), piece.count});
  });
  return call.finish();
}

}  // namespace redshank::vision
