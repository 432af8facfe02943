#include "compute/region_pool.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "compute/blend.h"
#include "compute/lines.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

/// Throws unless `index` names an image, and the box lies where pixels can be counted.
template <typename T, typename Number>
void check_region(const RegionPool& pool, Index region, Number index, const T* box) {
  if (!(index >= 0 && index < static_cast<Number>(pool.batch))) {
    fail(ErrorCode::InvalidArgument, "has the batch index {} for region {}, but a batch of {}.",
         index, region, pool.batch);
  }
  for (const T coordinate : std::span(box, 4)) {
    if (!(std::abs(coordinate * pool.scale) < 0x1p31))
      fail(ErrorCode::InvalidArgument, "has the coordinate {} in region {}.", coordinate, region);
  }
}

/// Writes a region's bins, each a run of channels, as its planes.
template <typename T>
void write_planes(const RegionPool& pool, const T* bins, T* out) {
  const Index count = pool.rows * pool.columns;
  if constexpr (std::is_same_v<T, float>) {
    active_kernels().transpose({{bins, pool.channels}, {out, count}, count, pool.channels});
  } else {
    for (Index c = 0; c < pool.channels; ++c) {
      for (Index bin = 0; bin < count; ++bin) out[c * count + bin] = bins[bin * pool.channels + c];
    }
  }
}

/// The pixels that each bin reads along one axis. Bilinear sampling is separable, and neighbouring
/// samples share pixels, so a bin's cost follows the pixels that it covers and not its samples.
template <typename T>
class BinTaps {
 public:
  /// A pixel, and the weights that a bin's samples give it.
  struct Tap {
    Index position;
    T mean;
    T least;
    T greatest;
  };

  void assign(const Alignment& alignment, T start, T end, Index bins, Index size) {
    const T shift = alignment.half_pixel ? 0.5 : 0;
    start -= shift;
    const T length = alignment.half_pixel ? end - shift - start : std::max<T>(end - start, 1);
    const T bin_size = length / static_cast<T>(bins);
    const Index samples =
        alignment.samples > 0 ? alignment.samples : static_cast<Index>(std::ceil(bin_size));
    if (samples > Alignment::kMostSamples) {
      fail(ErrorCode::InvalidArgument, "has a region of {} pixels across, too many for {} bins.",
           length, bins);
    }

    taps_.clear();
    starts_.assign(1, 0);
    most_ = 1;
    for (Index bin = 0; bin < bins; ++bin) {
      for (Index i = 0; i < samples; ++i) {
        add_sample(start + static_cast<T>(bin) * bin_size +
                       (static_cast<T>(i) + T{0.5}) * bin_size / static_cast<T>(samples),
                   size);
      }
      for (Tap& tap : std::span(taps_).subspan(starts_.back())) tap.mean /= static_cast<T>(samples);
      most_ = std::max(most_, std::ssize(taps_) - starts_.back());
      starts_.push_back(std::ssize(taps_));
    }
  }

  std::span<const Tap> operator[](Index bin) const {
    return {taps_.data() + starts_[bin], taps_.data() + starts_[bin + 1]};
  }

  /// The most taps of any bin, and at least one.
  [[nodiscard]] Index most() const { return most_; }

 private:
  void add_sample(T x, Index size) {
    const Index low = std::clamp<Index>(static_cast<Index>(x), 0, size - 1);
    if (x < -1 || x > static_cast<T>(size)) {
      add(low, 0);
      return;
    }
    const T share = low == size - 1 ? 0 : std::max<T>(x, 0) - static_cast<T>(low);
    add(low, 1 - share);
    add(std::min(low + 1, size - 1), share);
  }

  /// Samples move one way, so a pixel that the bin already has is one of its last few.
  void add(Index position, T weight) {
    const auto recent = taps_.begin() + std::max(starts_.back(), std::ssize(taps_) - 3);
    const auto tap = std::ranges::find(recent, taps_.end(), position, &Tap::position);
    if (tap == taps_.end()) {
      taps_.push_back({position, weight, weight, weight});
    } else {
      *tap = {position, tap->mean + weight, std::min(tap->least, weight),
              std::max(tap->greatest, weight)};
    }
  }

  std::vector<Tap> taps_;
  std::vector<Index> starts_;
  Index most_ = 1;
};

/// One thread's work for RoiAlign.
template <typename T>
class Aligner {
 public:
  Aligner(const RegionPool& pool, const Alignment& alignment)
      : pool_(pool),
        alignment_(alignment),
        bins_(pool.channels_last ? pool.rows * pool.columns * pool.channels : 0) {}

  void run(const T* image, const T* box, T* out) {
    const T scale = pool_.scale;
    columns_.assign(alignment_, box[0] * scale, box[2] * scale, pool_.columns, pool_.width);
    rows_.assign(alignment_, box[1] * scale, box[3] * scale, pool_.rows, pool_.height);

    const Index count = pool_.rows * pool_.columns;
    if (alignment_.maximum) {
      for (Index bin = 0; bin < count; ++bin) take_maximum(image, bin);
    } else {
      constexpr Index kTableSize = 16384;
      const Index step = ceil_div(kTableSize, rows_.most() * columns_.most());
      for (Index bin = 0; bin < count; bin += step)
        take_means(image, bin, std::min(step, count - bin), out);
    }
    if (pool_.channels_last) write_planes(pool_, bins_.data(), out);
  }

 private:
  void take_means(const T* image, Index first, Index count, T* out) {
    const Index taps = rows_.most() * columns_.most();
    positions_.assign(taps * count, 0);
    weights_.assign(taps * count, 0);
    for (Index i = 0; i < count; ++i) {
      const auto columns = columns_[(first + i) % pool_.columns];
      Index entry = i;
      for (const auto& y : rows_[(first + i) / pool_.columns]) {
        for (const auto& x : columns) {
          positions_[entry] = static_cast<std::int32_t>(y.position * pool_.width + x.position);
          weights_[entry] = y.mean * x.mean;
          entry += count;
        }
      }
    }

    Blend<T> args{.positions = {positions_.data(), count},
                  .weights = {weights_.data(), count},
                  .taps = taps,
                  .count = count,
                  .breadth = pool_.channels,
                  .extent = pool_.height * pool_.width};
    if (pool_.channels_last) {
      args.in = {image, pool_.pixel_stride};
      args.out = {bins_.data() + first * pool_.channels, pool_.channels};
      blend_rows(args);
    } else {
      args.in = {image, args.extent};
      args.out = {out + first, pool_.rows * pool_.columns};
      blend_columns(args);
    }
  }

  /// The greatest of the weighted corners of all samples, which is what ONNX's tests require.
  void take_maximum(const T* image, Index bin) {
    const Index channels = pool_.channels;
    const auto rows = rows_[bin / pool_.columns];
    const auto columns = columns_[bin % pool_.columns];
    T* __restrict const out = bins_.data() + bin * channels;
    std::fill_n(out, channels,
                rows.empty() || columns.empty() ? 0 : -std::numeric_limits<T>::infinity());

    for (const auto& y : rows) {
      for (const auto& x : columns) {
        const T* const in = image + (y.position * pool_.width + x.position) * pool_.pixel_stride;
        const T least = y.least * x.least;
        const T greatest = y.greatest * x.greatest;
        if (greatest == 0) {
          for (Index c = 0; c < channels; ++c) out[c] = kMax(out[c], T{0});
          continue;
        }
        for (Index c = 0; c < channels; ++c)
          out[c] = kMax(out[c], in[c] * (in[c] < 0 ? least : greatest));
      }
    }
  }

  const RegionPool& pool_;
  const Alignment& alignment_;
  BinTaps<T> rows_;
  BinTaps<T> columns_;
  std::vector<std::int32_t> positions_;
  std::vector<T> weights_;
  std::vector<T> bins_;
};

/// The pixels [first, last) of one of MaxRoiPool's bins. They are found in float32 whatever the
/// type, as they were where models were trained.
std::pair<Index, Index> pixels_of_bin(float start, float end, Index bin, Index bins, Index size) {
  const Index origin = std::llround(start);
  const Index length = std::max<Index>(std::llround(end) - origin + 1, 1);
  const float bin_size = static_cast<float>(length) / static_cast<float>(bins);
  const auto within = [&](float offset) {
    return std::clamp<Index>(origin + static_cast<Index>(offset), 0, size);
  };
  return {within(std::floor(static_cast<float>(bin) * bin_size)),
          within(std::ceil(static_cast<float>(bin + 1) * bin_size))};
}

template <typename T>
void max_pool_bin(const RegionPool& pool, const T* image, const T* box, Index bin,
                  T* __restrict out) {
  const auto at = [&](int i) { return static_cast<float>(box[i] * pool.scale); };
  const auto [left, right] =
      pixels_of_bin(at(0), at(2), bin % pool.columns, pool.columns, pool.width);
  const auto [top, bottom] =
      pixels_of_bin(at(1), at(3), bin / pool.columns, pool.rows, pool.height);

  const Index channels = pool.channels;
  std::fill_n(out, channels,
              left < right && top < bottom ? -std::numeric_limits<T>::infinity() : 0);
  for (Index y = top; y < bottom; ++y) {
    for (Index x = left; x < right; ++x) {
      const T* const in = image + (y * pool.width + x) * pool.pixel_stride;
      for (Index c = 0; c < channels; ++c) out[c] = kMax(out[c], in[c]);
    }
  }
}

Index image_stride(const RegionPool& pool) {
  return pool.height * pool.width * (pool.channels_last ? pool.pixel_stride : pool.channels);
}

}  // namespace

template <typename T>
void align_regions(const RegionPool& pool, const Alignment& alignment, const T* images,
                   const T* boxes, const Index* image_indices, T* out, Crew& crew) {
  for (Index r = 0; r < pool.regions; ++r) check_region(pool, r, image_indices[r], boxes + 4 * r);

  const Index size = pool.channels * pool.rows * pool.columns;
  crew.for_ranges(pool.regions, grain_of(4 * size), [&](Index first, Index last, int) {
    Aligner<T> aligner(pool, alignment);
    for (Index r = first; r < last; ++r)
      aligner.run(images + image_indices[r] * image_stride(pool), boxes + 4 * r, out + r * size);
  });
}

template <typename T>
void max_pool_regions(const RegionPool& pool, const T* images, const T* boxes, T* out, Crew& crew) {
  for (Index r = 0; r < pool.regions; ++r) check_region(pool, r, boxes[5 * r], boxes + 5 * r + 1);

  const Index size = pool.channels * pool.rows * pool.columns;
  crew.for_ranges(pool.regions, grain_of(4 * size), [&](Index first, Index last, int) {
    std::vector<T> bins(size);
    for (Index r = first; r < last; ++r) {
      const T* const image = images + static_cast<Index>(boxes[5 * r]) * image_stride(pool);
      for (Index bin = 0; bin < pool.rows * pool.columns; ++bin)
        max_pool_bin(pool, image, boxes + 5 * r + 1, bin, &bins[bin * pool.channels]);
      write_planes(pool, bins.data(), out + r * size);
    }
  });
}

template void align_regions(const RegionPool&, const Alignment&, const float*, const float*,
                            const Index*, float*, Crew&);
template void align_regions(const RegionPool&, const Alignment&, const double*, const double*,
                            const Index*, double*, Crew&);
template void max_pool_regions(const RegionPool&, const float*, const float*, float*, Crew&);
template void max_pool_regions(const RegionPool&, const double*, const double*, double*, Crew&);

}  // namespace redshank::compute
