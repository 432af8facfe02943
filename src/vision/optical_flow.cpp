// Pyramidal Lucas-Kanade, with OpenCV's rules for stopping and for losing a point.
//
// A window is copied out with its rows end to end, so that the whole of it is one run, and a
// neighbour in any direction is a fixed offset. Gradients are taken of windows, never of images.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "vision/border.h"

namespace redshank::vision {
namespace {

struct Place {
  float x = 0;
  float y = 0;

  friend Place operator+(Place a, Place b) { return {a.x + b.x, a.y + b.y}; }
  friend Place operator*(Place a, float scale) { return {a.x * scale, a.y * scale}; }
};

struct Track {
  Place place{};
  bool found = true;
  float error = 0;
};

/// Follows points through one level at a time, for one thread.
class Tracker {
 public:
  explicit Tracker(const Tracking& options)
      : options_(options),
        window_(options.window),
        stride_(window_.width + 3),
        length_(window_.height * stride_),
        room_(round_up(length_ + 2 * stride_, kCacheLine)),
        to_corner_(
            Place{static_cast<float>(window_.width - 1), static_cast<float>(window_.height - 1)} *
            -0.5F),
        patch_((window_.height + 4) * stride_),
        reals_(float_bytes(kRows * room_)) {}

  /// Moves a track's place to where the window around `from` is in the next image. Only the last
  /// level can lose a point, or gives its error.
  void follow(const Image& previous, const Image& next, Place from, bool is_last, Track& track) {
    const bool is_clear = take_template(previous, from) && descend(next, track.place);
    if (!is_last) return;
    track.found = is_clear && take_difference(next, track.place);
    if (track.found) track.error = mean_difference();
  }

 private:
  /// The rows of `reals_`. The first two are the matrix that every product takes.
  enum Row : Index { kAcross, kDown, kTemplate, kWork, kRows };

  /// The whole part of a window's top left corner, and the weights of its four neighbours.
  struct Corner {
    Point whole;
    std::array<float, 4> weights;
  };

  [[nodiscard]] float* row(Row which) const { return reals_.data<float>() + which * room_; }

  /// Nothing, if the window misses the image.
  [[nodiscard]] std::optional<Corner> corner_of(Place centre, const Image& image) const {
    const Place place = centre + to_corner_;
    const float x = std::floor(place.x);
    const float y = std::floor(place.y);
    if (x >= static_cast<float>(-window_.width) && x < static_cast<float>(image.width) &&
        y >= static_cast<float>(-window_.height) && y < static_cast<float>(image.height)) {
      const float a = place.x - x;
      const float b = place.y - y;
      return Corner{{static_cast<Index>(x), static_cast<Index>(y)},
                    {(1 - a) * (1 - b), a * (1 - b), (1 - a) * b, a * b}};
    }
    return std::nullopt;
  }

  void copy_patch(const Image& image, Point corner, Index rows) {
    constexpr Surround kSurround{kernels::Outside::Reflect101};
    const bool is_within = corner.x >= 0 && corner.x + stride_ <= image.width;
    for (Index y = 0; y < rows; ++y) {
      const std::byte* const from =
          image.row(kSurround.fold(corner.y + y, image.height).value_or(0));
      std::byte* const to = patch_.data() + y * stride_;
      if (is_within) {
        std::memcpy(to, from + corner.x, stride_);
      } else {
        for (Index x = 0; x < stride_; ++x)
          to[x] = from[kSurround.fold(corner.x + x, image.width).value_or(0)];
      }
    }
  }

  template <typename T, std::size_t Taps>
  void weigh(const T* in, const std::array<Index, Taps>& offsets,
             const std::array<float, Taps>& weights, Row out, Index count) const {
    std::array<const void*, Taps> runs{};
    std::ranges::transform(offsets, runs.begin(), [&](Index offset) { return in + offset; });
    image_kernels().weigh_runs({runs.data(), weights.data(), Taps, depth_of(element_type_of<T>()),
                                row(out), Depth::Float32, count});
  }

  template <typename T>
  void interpolate(const T* in, const Corner& corner, Row out) const {
    weigh(in, std::array<Index, 4>{0, 1, stride_, stride_ + 1}, corner.weights, out, length_);
  }

  /// Scharr's, in levels for each pixel. It is zero outside the image, and beside the window.
  void take_gradient(const Image& image, const Corner& corner, Index along, Index beside,
                     Row out) const {
    constexpr std::array kWeights{-3 / 32.0F, -10 / 32.0F, -3 / 32.0F,
                                  3 / 32.0F,  10 / 32.0F,  3 / 32.0F};
    weigh(patch_.data<std::uint8_t>(),
          std::array{Index{0}, beside, 2 * beside, 2 * along, 2 * along + beside,
                     2 * (along + beside)},
          kWeights, kWork, length_ + stride_);

    const Index first = std::clamp<Index>(-corner.whole.x, 0, stride_);
    const Index end = std::clamp<Index>(image.width - corner.whole.x, 0, stride_);
    for (Index y = 0; y <= window_.height; ++y) {
      float* const line = row(kWork) + y * stride_;
      const bool is_outside = corner.whole.y + y < 0 || corner.whole.y + y >= image.height;
      std::fill(line, line + (is_outside ? stride_ : first), 0.0F);
      std::fill(line + end, line + stride_, 0.0F);
    }

    interpolate(row(kWork), corner, out);
    for (Index y = 0; y < window_.height; ++y)
      std::fill_n(row(out) + y * stride_ + window_.width, 3, 0.0F);
  }

  /// The products of a row with the two gradients.
  [[nodiscard]] Place project(Row vector) const {
    std::array<float, 2> products{};
    active_kernels().dot_rows({{row(kAcross), room_}, 2, length_, row(vector), products.data()});
    return {products[0], products[1]};
  }

  /// False if the window misses the image, or has too little texture.
  bool take_template(const Image& image, Place centre) {
    const std::optional<Corner> corner = corner_of(centre, image);
    if (!corner) return false;

    copy_patch(image, {corner->whole.x - 1, corner->whole.y - 1}, window_.height + 3);
    copied_.reset();
    interpolate(patch_.data<std::uint8_t>() + stride_ + 1, *corner, kTemplate);
    take_gradient(image, *corner, 1, stride_, kAcross);
    take_gradient(image, *corner, stride_, 1, kDown);

    const Place first = project(kAcross);
    xx_ = first.x;
    xy_ = first.y;
    yy_ = project(kDown).y;

    // OpenCV's thresholds are for sums that are this much smaller.
    constexpr double kUnit = 1024;
    const double lesser = (xx_ + yy_ - std::hypot(xx_ - yy_, 2 * xy_)) / 2 / kUnit;
    return lesser / static_cast<double>(window_.width * window_.height) >=
               options_.min_eigenvalue &&
           determinant() / (kUnit * kUnit) >= std::numeric_limits<float>::epsilon();
  }

  [[nodiscard]] double determinant() const { return xx_ * yy_ - xy_ * xy_; }

  /// Leaves the window less the template in kWork. False if it misses the image.
  bool take_difference(const Image& image, Place centre) {
    const std::optional<Corner> corner = corner_of(centre, image);
    if (!corner) return false;

    if (copied_ != corner->whole) copy_patch(image, corner->whole, window_.height + 1);
    copied_ = corner->whole;
    interpolate(patch_.data<std::uint8_t>(), *corner, kWork);
    image_kernels().pair_pixels({kernels::PairKind::Subtract, Depth::Float32, row(kWork),
                                 row(kTemplate), row(kWork), round_up(length_, kCacheLine)});
    return true;
  }

  /// False if the window leaves the image.
  bool descend(const Image& image, Place& place) {
    Place last;
    for (int iteration = 0; iteration < options_.iterations; ++iteration) {
      if (!take_difference(image, place)) return false;
      const Place b = project(kWork);
      const Place step{static_cast<float>((xy_ * b.y - yy_ * b.x) / determinant()),
                       static_cast<float>((xy_ * b.x - xx_ * b.y) / determinant())};
      place = place + step;
      if (step.x * step.x + step.y * step.y <= options_.epsilon * options_.epsilon) break;

      // A step that undoes the last has the answer halfway.
      const Place both = step + last;
      if (iteration > 0 && std::max(std::abs(both.x), std::abs(both.y)) < 0.01F) {
        place = place + step * -0.5F;
        break;
      }
      last = step;
    }
    return true;
  }

  [[nodiscard]] float mean_difference() const {
    float sum = 0;
    for (Index y = 0; y < window_.height; ++y) {
      float line = 0;
      for (Index x = 0; x < window_.width; ++x) line += std::abs(row(kWork)[y * stride_ + x]);
      sum += line;
    }
    return sum / static_cast<float>(window_.width * window_.height);
  }

  const Tracking& options_;
  Size window_;
  Index stride_;  // leaves room for a neighbour on each side, and one more to interpolate
  Index length_;
  Index room_;
  Place to_corner_;
  Scratch patch_;
  std::optional<Point> copied_;  // the corner of the next image's patch, if that is there
  Scratch reals_;
  double xx_ = 0;
  double xy_ = 0;
  double yy_ = 0;
};

void check(const Call& call, const Tracking& tracking) {
  call.require_size(tracking.window, "the window", 255);
  call.require(std::min(tracking.window.width, tracking.window.height) >= 3,
               "the window must be 3x3 at least.");
  call.require(tracking.max_level >= 0, "the greatest level must not be negative, but is {}.",
               tracking.max_level);
  call.require(tracking.iterations >= 0 && tracking.iterations <= 1000,
               "there must be 0 to 1000 iterations, not {}.", tracking.iterations);
}

/// It ends before a level that is no larger than the window.
std::vector<Image> pyramid_of(Call& call, Tensor image, std::string_view role,
                              const Tracking& tracking) {
  std::vector<Image> levels{call.gray_input(image, ElementType::UInt8, role)};
  while (std::ssize(levels) <= tracking.max_level &&
         ceil_div(levels.back().width, 2) > tracking.window.width &&
         ceil_div(levels.back().height, 2) > tracking.window.height) {
    image = pyr_down(image);
    levels.push_back(call.input(image));
  }
  return levels;
}

}  // namespace

Tracks calc_optical_flow_pyr_lk(const Tensor& previous, const Tensor& next, const Tensor& points,
                                const Tracking& tracking) {
  Call call("calc_optical_flow_pyr_lk");
  check(call, tracking);
  const std::vector<Image> before = pyramid_of(call, previous, "the previous image", tracking);
  const std::vector<Image> after = pyramid_of(call, next, "the next image", tracking);
  call.require_alike(before[0], after[0], "the images");

  const Tensor origins = call.numbers(points, {-1, 2}, "the points");
  const Index count = origins.shape()[0];
  Tracks tracks{
      call.numbers(tracking.guesses ? tracking.guesses : origins, {count, 2}, "the guesses"),
      allocate(ElementType::Bool, {count}), allocate(ElementType::Float32, {count})};
  const std::span<const float> from = origins.elements<float>();
  const std::span<float> to = tracks.points.elements<float>();
  const std::span<bool> found = tracks.found.elements<bool>();
  const std::span<float> errors = tracks.errors.elements<float>();

  const int top = static_cast<int>(before.size()) - 1;
  call.for_rows(count, 64 * tracking.window.width * tracking.window.height, [&] {
    return [&, tracker = Tracker(tracking)](Index i) mutable {
      Track track{Place{to[2 * i], to[2 * i + 1]} * std::ldexp(0.5F, -top)};
      for (int level = top; level >= 0; --level) {
        track.place = track.place * 2;
        tracker.follow(before[level], after[level],
                       Place{from[2 * i], from[2 * i + 1]} * std::ldexp(1.0F, -level), level == 0,
                       track);
      }
      to[2 * i] = track.place.x;
      to[2 * i + 1] = track.place.y;
      found[i] = track.found;
      errors[i] = track.error;
    };
  });
  return tracks;
}

}  // namespace redshank::vision
