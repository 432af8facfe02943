#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <tuple>
#include <utility>

#include "vision/row_ring.h"
#include "vision/separable.h"

namespace redshank::vision {
namespace {

struct Corner {
  float x;
  float y;
  float score;
};

/// Calls found(x) for each element that is not zero, of which there are few. It may read 7 bytes
/// more, which must be zeros.
template <typename T, typename Found>
void for_nonzero(const T* row, Index count, const Found& found) {
  constexpr Index kStep = sizeof(std::uint64_t) / sizeof(T);
  for (Index start = 0; start < count; start += kStep) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, row + start, sizeof bits);
    if (bits == 0) continue;
    for (Index x = start; x < start + kStep; ++x) {
      if (row[x] != 0) found(x);
    }
  }
}

/// Keeps the peaks of the middle row, from its second element to its last but one.
template <typename T>
void find_peaks(const std::array<const T*, 3>& rows, Index width, bool strict, T* out) {
  std::array<const void*, 9> runs{};
  for (std::size_t tap = 0; tap < runs.size(); ++tap) runs[tap] = rows[tap / 3] + tap % 3;
  image_kernels().keep_peaks(
      {runs.data(), strict, depth_of(element_type_of<T>()), out + 1, width - 2});
}

std::vector<Corner> joined(const std::vector<std::vector<Corner>>& rows) {
  std::vector<Corner> corners;
  for (const std::vector<Corner>& row : rows) corners.insert(corners.end(), row.begin(), row.end());
  return corners;
}

Tensor to_tensor(std::span<const Corner> corners, Index columns) {
  Tensor result = allocate(ElementType::Float32, {std::ssize(corners), columns});
  for (auto* to = static_cast<float*>(result.data()); const Corner& corner : corners)
    to = std::copy_n(std::array{corner.x, corner.y, corner.score}.begin(), columns, to);
  return result;
}

/// The response of rows, from the sums of their gradients' products over blocks. For one thread.
class Responder {
 public:
  Responder(const Image& in, const Harris& options, bool harris, const Surround& surround)
      : in_(in),
        length_(round_up(in.width, kCacheLine)),
        task_{.harris = harris, .k = static_cast<float>(options.k), .count = in.width},
        across_(in, gradient_weights(1, options), surround, ElementType::Float32),
        down_(in, gradient_weights(0, options), surround, ElementType::Float32),
        block_(
            in.with_type(ElementType::Float32),
            {std::vector<float>(options.block_size, 1), std::vector<float>(options.block_size, 1)},
            {surround.outside}, ElementType::Float32),
        products_(options.block_size, float_bytes(3 * length_)),
        sums_(float_bytes(3 * length_)) {}

  void operator()(Index y, float* out) {
    auto* const sums = sums_.data<float>();
    for (Index i = 0; i < 3; ++i) {
      const auto product = [&](Index source) -> const std::byte* {
        return products_.at(source, [&](std::byte* to) {
          multiply(source, reinterpret_cast<float*>(to));
        }) + float_bytes(i * length_);
      };
      block_(y, product, sums + i * length_);
    }
    task_.xx = sums;
    task_.xy = sums + length_;
    task_.yy = sums + 2 * length_;
    task_.out = out;
    image_kernels().respond_to_corners(task_);
  }

 private:
  /// OpenCV's scale, which makes a response much the same for any size and type.
  [[nodiscard]] SeparableWeights gradient_weights(int dx, const Harris& options) const {
    const double range = in_.type == ElementType::UInt8 ? 255 : 1;
    SeparableWeights weights = derivative_weights(dx, 1 - dx, options.aperture);
    weights.finish.scale =
        static_cast<float>(std::ldexp(1 / (range * options.block_size), 1 - options.aperture));
    return weights;
  }

  void multiply(Index y, float* xx) {
    float* const xy = xx + length_;
    float* const yy = xy + length_;
    across_(y, rows_of(in_), xx);
    down_(y, rows_of(in_), yy);
    for (const auto& [a, b, to] : {std::tuple(xx, yy, xy), {xx, xx, xx}, {yy, yy, yy}})
      image_kernels().pair_pixels({kernels::PairKind::Multiply, Depth::Float32, a, b, to, length_});
  }

  const Image& in_;
  Index length_;
  kernels::RespondToCorners task_;
  SeparableFilter across_;
  SeparableFilter down_;
  SeparableFilter block_;
  RowRing products_;
  Scratch sums_;
};

Tensor respond(const char* function, const Tensor& image, const Harris& options, bool harris,
               const Tensor& out) {
  Call call(function);
  const Image in = call.gray_input(image, {ElementType::UInt8, ElementType::Float32});
  const int aperture = options.aperture;
  require_aperture(call, aperture);
  call.require(options.block_size >= 1 && options.block_size <= 255,
               "the block's size must be from 1 to 255, not {}.", options.block_size);
  const Surround surround = surround_of(call, options.border, in);
  const Image result = call.output(out, in.with_type(ElementType::Float32));

  call.for_rows(in.height, 32 * in.width, [&] {
    return [&, responder = Responder(in, options, harris, surround)](Index y) mutable {
      responder(y, result.row<float>(y));
    };
  });
  const Index window = options.block_size + aperture - 1;
  report_valid(options.border, in.size(), {window, window});
  return call.finish();
}

/// Keeps each corner that is far enough from all those kept before it, up to a limit.
std::vector<Corner> spread_out(std::span<const Corner> corners, Size size, double distance,
                               Index limit) {
  // The kept corners are chained by cell, and a cell is no smaller than the distance.
  constexpr Index kNone = -1;
  const auto cell = static_cast<Index>(std::ceil(std::clamp<double>(distance, 8, kMostSide)));
  const Index columns = size.width / cell + 3;
  std::vector<Index> latest(columns * (size.height / cell + 3), kNone);
  std::vector<Index> earlier;
  std::vector<Corner> kept;

  for (const Corner& corner : corners) {
    if (std::ssize(kept) == limit) break;
    const Index home = (static_cast<Index>(corner.y) / cell + 1) * columns +
                       static_cast<Index>(corner.x) / cell + 1;
    bool is_clear = true;
    for (Index near = 0; near < 9 && is_clear; ++near) {
      for (Index i = latest[home + (near / 3 - 1) * columns + near % 3 - 1]; i != kNone;
           i = earlier[i]) {
        const double dx = kept[i].x - corner.x;
        const double dy = kept[i].y - corner.y;
        is_clear &= dx * dx + dy * dy >= distance * distance;
      }
    }
    if (!is_clear) continue;
    earlier.push_back(std::exchange(latest[home], std::ssize(kept)));
    kept.push_back(corner);
  }
  return kept;
}

}  // namespace

Tensor corner_harris(const Tensor& image, const Harris& options, const Tensor& out) {
  return respond("corner_harris", image, options, true, out);
}

Tensor good_features_to_track(const Tensor& image, const CornerSelection& selection) {
  constexpr const char* kName = "good_features_to_track";
  const Tensor responses = respond(kName, image, selection.response, selection.use_harris, {});
  const double least = std::max(min_max_loc(responses).max, 0.0) * selection.quality;

  Call call(kName);
  const Index limit = selection.max_corners.value_or(std::numeric_limits<Index>::max());
  call.require(limit >= 1, "the most corners must be at least 1, not {}.", limit);
  call.require(selection.quality > 0, "the quality must be above 0, not {}.", selection.quality);
  call.require(selection.min_distance >= 0, "the distance must not be negative, but is {}.",
               selection.min_distance);

  const Image in = call.input(responses);
  std::vector<std::vector<Corner>> rows(in.width > 2 ? std::max<Index>(in.height - 2, 0) : 0);
  call.for_rows(std::ssize(rows), 9 * in.width, [&] {
    return [&, scratch = Scratch(float_bytes(in.width))](Index above) {
      auto* const peaks = scratch.data<float>();
      find_peaks<float>({in.row<float>(above), in.row<float>(above + 1), in.row<float>(above + 2)},
                        in.width, false, peaks);
      image_kernels().threshold_pixels(
          {Depth::Float32, peaks, peaks, in.width, static_cast<float>(least), {.keeps = true}});
      for_nonzero(peaks, in.width, [&](Index x) {
        rows[above].push_back({static_cast<float>(x), static_cast<float>(above + 1), peaks[x]});
      });
    };
  });

  std::vector<Corner> corners = joined(rows);
  std::ranges::sort(corners, std::greater(), [](const Corner& corner) {
    return std::tuple(corner.score, corner.y, corner.x);
  });
  return to_tensor(spread_out(corners, in.size(), selection.min_distance, limit), 2);
}

Tensor fast_corners(const Tensor& image, int threshold, bool suppress) {
  constexpr Index kRadius = 3;
  Call call("fast_corners");
  const Image in = call.gray_input(image, ElementType::UInt8);
  call.require(threshold >= 0 && threshold <= 255, "the threshold must be from 0 to 255, not {}.",
               threshold);

  const auto score = [&](Index y, std::byte* to) {
    auto* const scores = reinterpret_cast<std::uint8_t*>(to);
    if (y < kRadius || y >= in.height - kRadius) {
      std::fill_n(scores, in.width, 0);
      return;
    }
    image_kernels().score_corners({{in.row<std::uint8_t>(y) + kRadius, in.stride},
                                   static_cast<std::uint8_t>(threshold),
                                   scores + kRadius,
                                   in.width - 2 * kRadius});
  };

  std::vector<std::vector<Corner>> rows(in.width > 2 * kRadius ? in.height : 0);
  call.for_rows(std::ssize(rows), 16 * in.width, [&] {
    return [&, ring = RowRing(3, in.width + 8), peaks = Scratch(in.width)](Index y) mutable {
      const auto row = [&](Index at) {
        return reinterpret_cast<const std::uint8_t*>(
            ring.at(at, [&](std::byte* to) { score(at, to); }));
      };
      if (suppress)
        find_peaks<std::uint8_t>({row(y - 1), row(y), row(y + 1)}, in.width, true,
                                 peaks.data<std::uint8_t>());

      const std::uint8_t* const scores = suppress ? peaks.data<std::uint8_t>() : row(y);
      for_nonzero(scores, in.width, [&](Index x) {
        rows[y].push_back(
            {static_cast<float>(x), static_cast<float>(y), static_cast<float>(scores[x] - 1)});
      });
    };
  });
  return to_tensor(joined(rows), 3);
}

}  // namespace redshank::vision
