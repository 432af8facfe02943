#include <algorithm>
#include <cmath>
#include <cstring>

#include "vision/row_ring.h"
#include "vision/separable.h"

namespace redshank::vision {
namespace {

using kernels::ThinEdges;

/// Sobel's weights. Those of size 7 are scaled down, so that gradients fit in 16 bits.
SeparableWeights gradient_weights(int dx, int aperture) {
  SeparableWeights weights = derivative_weights(dx, 1 - dx, aperture);
  if (aperture == 7) weights.finish.scale = 1 / 16.0F;
  return weights;
}

std::int32_t to_strength(double threshold, const Canny& options) {
  if (options.aperture == 7) threshold /= 16;
  if (options.l2_gradient && threshold > 0) threshold = std::pow(std::min(threshold, 32767.0), 2);
  return static_cast<std::int32_t>(std::clamp(std::floor(threshold), 0.0, 0x1p30));
}

/// Finds the weak and the strong edges of rows, for one thread.
class Thinner {
 public:
  Thinner(const Image& in, const Canny& options, const Surround& surround, ThinEdges task)
      : in_(in),
        squares_(options.l2_gradient),
        task_(task),
        across_(in, gradient_weights(1, options.aperture), surround, ElementType::Int16),
        down_(in, gradient_weights(0, options.aperture), surround, ElementType::Int16),
        length_(round_up(in.row_elements() + 1, kCacheLine)),
        ring_(3, kCacheLine + length_ * Index{sizeof(std::int32_t) + 2 * sizeof(std::int16_t)}) {}

  void operator()(Index y, std::uint8_t* out) {
    for (Index i = 0; i < 3; ++i) {
      const Row row =
          row_in(ring_.at(y - 1 + i, [&](std::byte* to) { measure(y - 1 + i, row_in(to)); }));
      task_.strengths[i] = row.strengths;
      if (i != 1) continue;
      task_.dx = row.dx;
      task_.dy = row.dy;
    }
    task_.out = out;
    task_.count = in_.width;
    image_kernels().thin_edges(task_);
  }

 private:
  /// There is a zero on either side of the strengths.
  struct Row {
    std::int32_t* strengths;
    std::int16_t* dx;
    std::int16_t* dy;
  };

  [[nodiscard]] Row row_in(std::byte* memory) const {
    auto* const strengths = reinterpret_cast<std::int32_t*>(memory + kCacheLine);
    auto* const dx = reinterpret_cast<std::int16_t*>(strengths + length_);
    return {strengths, dx, dx + length_};
  }

  void measure(Index y, Row row) {
    if (y < 0 || y >= in_.height) {
      std::fill_n(row.strengths, in_.width, 0);
      return;
    }
    across_(y, rows_of(in_), row.dx);
    down_(y, rows_of(in_), row.dy);
    image_kernels().measure_edges({row.dx, row.dy, squares_, row.strengths, in_.row_elements()});
    if (in_.channels > 1) keep_strongest_channel(row);
  }

  void keep_strongest_channel(Row row) const {
    const Index width = in_.width;
    const Index channels = in_.channels;
    for (Index x = 0; x < width; ++x) {
      Index best = x * channels;
      for (Index i = best + 1; i < (x + 1) * channels; ++i)
        best = row.strengths[i] > row.strengths[best] ? i : best;
      row.strengths[x] = row.strengths[best];
      row.dx[x] = row.dx[best];
      row.dy[x] = row.dy[best];
    }
    row.strengths[width] = 0;
  }

  const Image& in_;
  bool squares_;
  ThinEdges task_;
  SeparableFilter across_;
  SeparableFilter down_;
  Index length_;
  RowRing ring_;
};

/// The kind of each pixel, within a frame of zeros.
class EdgeMap {
 public:
  static constexpr std::uint8_t kEdge = 255;

  explicit EdgeMap(Size size)
      : size_(size),
        stride_(size.width + 1),
        memory_(allocate(ElementType::UInt8, {(size.height + 2) * stride_ + 1})) {
    std::fill_n(row(-1) - 1, stride_ + 1, 0);
    std::fill_n(row(size.height), stride_, 0);
    for (Index y = 0; y < size.height; ++y) row(y)[size.width] = 0;
  }

  [[nodiscard]] std::uint8_t* row(Index y) const {
    return static_cast<std::uint8_t*>(memory_.data()) + (y + 1) * stride_ + 1;
  }

  /// Makes edges of all that is joined to a strong pixel: within bands at once, and then across
  /// their seams.
  void link(Crew& crew) const {
    const Index bands =
        crew.size() == 1 ? 1 : std::clamp<Index>(size_.height / 64, 1, 4 * crew.size());
    const auto start_of = [&](Index band) { return size_.height * band / bands; };
    crew.for_each(bands, [&](Index band, int /*seat*/) {
      const Span span{row(start_of(band)), row(start_of(band + 1))};
      spread_from(ThinEdges::kStrong, span, span);
    });
    for (Index band = 1; band < bands; ++band)
      spread_from(kEdge, {row(start_of(band) - 1), row(start_of(band) + 1)},
                  {row(0), row(size_.height)});
  }

 private:
  struct Span {
    std::uint8_t* first;
    std::uint8_t* end;
  };

  void spread_from(std::uint8_t kind, Span seeds, Span allowed) const {
    std::vector<std::uint8_t*> pending;
    const auto visit = [&](std::uint8_t* pixel) {
      if (*pixel != ThinEdges::kWeak && *pixel != ThinEdges::kStrong) return;
      *pixel = kEdge;
      pending.push_back(pixel);
    };

    for (std::uint8_t* seed = seeds.first;
         (seed = static_cast<std::uint8_t*>(std::memchr(seed, kind, seeds.end - seed))) != nullptr;
         ++seed) {
      *seed = kEdge;
      for (pending.push_back(seed); !pending.empty();) {
        std::uint8_t* const pixel = pending.back();
        pending.pop_back();
        visit(pixel - 1);
        visit(pixel + 1);
        for (std::uint8_t* const next : {pixel - stride_, pixel + stride_}) {
          if (next < allowed.first || next >= allowed.end) continue;
          visit(next - 1);
          visit(next);
          visit(next + 1);
        }
      }
    }
  }

  Size size_;
  Index stride_;
  Tensor memory_;
};

}  // namespace

Tensor canny(const Tensor& image, double low, double high, const Canny& options,
             const Tensor& out) {
  Call call("canny");
  const Image in = call.input(image, ElementType::UInt8);
  const int aperture = options.aperture;
  require_aperture(call, aperture);
  call.require(low >= 0 && high >= 0, "the thresholds must not be negative, but are {} and {}.",
               low, high);
  const Surround surround = surround_of(call, options.border, in);
  const Image result = call.output(out, in.with_channels(1), InPlace::Yes);

  const ThinEdges thinning{.low = to_strength(std::min(low, high), options),
                           .high = to_strength(std::max(low, high), options)};
  const EdgeMap map(in.size());
  call.for_rows(in.height, 16 * in.row_elements(), [&] {
    return [&, thin = Thinner(in, options, surround, thinning)](Index y) mutable {
      thin(y, map.row(y));
    };
  });
  map.link(call.crew());
  call.for_each_row(in.height, in.width, [&](Index y) {
    image_kernels().threshold_pixels(
        {Depth::UInt8, map.row(y), result.row(y), in.width, ThinEdges::kStrong, {.keeps = true}});
  });

  // Linking can carry an edge any distance, so this is where the weak and strong ones are valid.
  report_valid(options.border, in.size(), {aperture + 2, aperture + 2});
  return call.finish();
}

}  // namespace redshank::vision
