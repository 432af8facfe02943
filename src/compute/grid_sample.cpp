#include "compute/grid_sample.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/element_types.h"
#include "compute/blend.h"
#include "compute/lines.h"

namespace redshank::compute {
namespace {

constexpr Index kMostTaps = 65536;    // of one output
constexpr Index kTableSize = 2048;    // in taps, so that it stays in L1
constexpr Index kBlockMultiple = 16;  // keeps every row of a table aligned

Index taps_along_axis(SamplingFilter filter) { return Index{1} << static_cast<int>(filter); }

/// Finds the taps along one axis, for a vector of places at a time.
template <typename Real>
class AxisSampler {
 public:
  static constexpr Index kWidth = 16 / sizeof(Real);
  using Reals [[gnu::vector_size(16), gnu::may_alias]] = Real;
  using Positions [[gnu::vector_size(kWidth * sizeof(std::int32_t)), gnu::may_alias]] =
      std::int32_t;

  AxisSampler(const GridSampling& sampling, Index size)
      : sampling_(sampling), size_(static_cast<Real>(size)), last_(static_cast<Real>(size - 1)) {
    if (static_cast<Index>(last_) >= size) last_ = std::nextafter(last_, Real{0});
  }

  /// Writes tap t to positions[t * stride] and weights[t * stride].
  template <SamplingFilter Kind>
  void write(Reals place, Positions* positions, Reals* weights, Index stride) const {
    const auto tap = [&](Index t, Reals position, Reals weight) {
      if (sampling_.surround == Surround::Reflection) position = reflected(position);
      const Reals inside = clamp(position, 0, last_);
      if (sampling_.surround == Surround::Zeros) weight *= inside == position ? Reals{} + 1 : 0;
      positions[t * stride] = __builtin_convertvector(inside, Positions);
      weights[t * stride] = weight;
    };

    const Reals x = in_pixels<Kind>(place);
    if (Kind == SamplingFilter::Nearest) {
      tap(0, nearest(clamp(x, -kFar, kFar)), Reals{} + 1);
      return;
    }

    const Reals near = clamp(x, -kFar, kFar);
    const Reals left = floor(near);
    // NOLINTNEXTLINE(misc-redundant-expression): a NaN is passed on through the weights
    const Reals share = x == x ? near - left : x;
    if (Kind == SamplingFilter::Linear) {
      tap(0, left, 1 - share);
      tap(1, left + 1, share);
    } else {
      constexpr Real kCoefficient = -0.75;
      tap(0, left - 1, far_cubic(share + 1, kCoefficient));
      tap(1, left, near_cubic(share, kCoefficient));
      tap(2, left + 1, near_cubic(1 - share, kCoefficient));
      tap(3, left + 2, far_cubic(2 - share, kCoefficient));
    }
  }

 private:
  /// Nearly as far as a position reaches, and exact in float32.
  static constexpr Real kFar = 0x1p31 - 0x1p8;

  /// NaN gives `low`.
  static Reals clamp(Reals x, Real low, Real high) {
    x = x > low ? x : low;
    return x < high ? x : high;
  }

  static Reals floor(Reals x) {
    const auto whole = __builtin_convertvector(__builtin_convertvector(x, Positions), Reals);
    return whole - (whole > x ? Reals{} + 1 : 0);
  }

  /// Halves go to the even neighbour.
  static Reals nearest(Reals x) {
    constexpr Real kWhole = 1 / std::numeric_limits<Real>::epsilon();  // all from here on are
    const Reals shift = x < 0 ? Reals{} - kWhole : kWhole;
    return x * x < kWhole * kWhole ? x + shift - shift : x;
  }

  template <SamplingFilter Kind>
  [[nodiscard]] Reals in_pixels(Reals place) const {
    const Reals x =
        sampling_.align_corners ? (place + 1) / 2 * (size_ - 1) : ((place + 1) * size_ - 1) / 2;
    if (sampling_.surround != Surround::Border || Kind != SamplingFilter::Cubic) return x;

    // A place beyond the border has the border's value, without the cubic's overshoot.
    return place < -1 ? 0 : (place > 1 ? last_ : x);  // NOLINT(*-nested-conditional-operator)
  }

  [[nodiscard]] Reals reflected(Reals position) const {
    const Real period = std::max<Real>(2 * (sampling_.align_corners ? last_ : size_), 1);
    const Reals phase = position - floor(position / period) * period;
    return phase > last_ ? (sampling_.align_corners ? period : period - 1) - phase : phase;
  }

  GridSampling sampling_;
  Real size_;
  Real last_;
};

}  // namespace

/// One seat's taps, for a block of places. The rows after them are room for one axis's.
template <typename Real>
class GridSample::Table {
 public:
  Table(const GridSample& owner, void* scratch)
      : owner_(owner),
        block_(owner.block_),
        weights_(static_cast<Real*>(scratch)),
        positions_(reinterpret_cast<std::int32_t*>(weights_ + (owner.taps_ + 4) * block_)) {}

  void fill(const Real* grid, Index count) {
    const Extents& sizes = owner_.operands_.input;
    const Index along = taps_along_axis(owner_.sampling_.filter);
    count_ = count;

    // A place lists its coordinates innermost first.
    sample_axis(grid, sizes.back(), 0);
    Index taps = along;
    Index stride = sizes.back();
    for (std::size_t i = 1; i < sizes.size(); ++i) {
      const Index size = sizes[sizes.size() - 1 - i];
      sample_axis(grid + i, size, owner_.taps_);
      for (Index t = along; t-- > 0;) {
        for (Index old = 0; old < taps; ++old)
          combine(old, owner_.taps_ + t, static_cast<std::int32_t>(stride), t * taps + old);
      }
      taps *= along;
      stride *= size;
    }
  }

  /// Samples image n at the places, which start at its output pixel `first`.
  template <typename T>
  void apply(const T* in, T* out, Index n, Index first) const {
    const Operands& operands = owner_.operands_;
    const Index pixels = owner_.pixels_;
    Blend<T> args{.positions = {positions_, block_},
                  .taps = owner_.taps_,
                  .count = count_,
                  .breadth = operands.channels,
                  .extent = pixels};
    if constexpr (std::is_same_v<T, Real>) args.weights = {weights_, block_};

    const bool channels_last = operands.output_stride != 0;
    if (channels_last) {
      args.in = {in + n * pixels * operands.input_stride, operands.input_stride};
      args.out = {out + (n * operands.places + first) * operands.output_stride,
                  operands.output_stride};
      blend_rows(args);
    } else {
      args.in = {in + n * operands.channels * pixels, pixels};
      args.out = {out + n * operands.channels * operands.places + first, operands.places};
      blend_columns(args);
    }

    if (std::is_same_v<T, Real> || owner_.sampling_.surround != Surround::Zeros) return;
    const Index pixel_step = channels_last ? args.out.stride : 1;
    const Index channel_step = channels_last ? 1 : args.out.stride;
    for (Index i = 0; i < count_; ++i) {
      if (weights_[i] != 0) continue;
      for (Index c = 0; c < args.breadth; ++c)
        args.out.data[i * pixel_step + c * channel_step] = {};
    }
  }

 private:
  /// Writes the taps along one axis to the rows from `row` on.
  void sample_axis(const Real* grid, Index size, Index row) {
    switch (owner_.sampling_.filter) {
      case SamplingFilter::Nearest: sample_axis<SamplingFilter::Nearest>(grid, size, row); break;
      case SamplingFilter::Linear: sample_axis<SamplingFilter::Linear>(grid, size, row); break;
      case SamplingFilter::Cubic: sample_axis<SamplingFilter::Cubic>(grid, size, row); break;
    }
  }

  template <SamplingFilter Kind>
  [[gnu::flatten]] void sample_axis(const Real* grid, Index size, Index row) {
    using Sampler = AxisSampler<Real>;
    constexpr Index kWidth = Sampler::kWidth;
    const Sampler sampler(owner_.sampling_, size);
    const Index rank = std::ssize(owner_.operands_.input);
    const Index count = count_;
    const Index stride = block_ / kWidth;
    auto* const positions =
        reinterpret_cast<typename Sampler::Positions*>(positions_) + row * stride;
    auto* const weights = reinterpret_cast<typename Sampler::Reals*>(weights_) + row * stride;

    for (Index i = 0; i * kWidth < count; ++i) {
      const auto at = [&](Index lane) {
        return grid[std::min(i * kWidth + lane, count - 1) * rank];
      };
      typename Sampler::Reals places{at(0), at(1)};
      if constexpr (kWidth == 4) places = typename Sampler::Reals{at(0), at(1), at(2), at(3)};
      sampler.template write<Kind>(places, positions + i, weights + i, stride);
    }
  }

  /// Row `to` becomes the product of a row for the inner axes and one for the next axis.
  void combine(Index inner, Index outer, std::int32_t stride, Index to) {
    const Index count = count_;
    const auto apply_to = [&](auto* table, auto function) {
      const auto* const a = table + inner * block_;
      const auto* const b = table + outer * block_;
      auto* const out = table + to * block_;
      for (Index i = 0; i < count; ++i) out[i] = function(a[i], b[i]);
    };
    apply_to(weights_, [](Real a, Real b) { return a * b; });
    apply_to(positions_, [=](std::int32_t a, std::int32_t b) { return a + b * stride; });
  }

  const GridSample& owner_;
  Index block_;
  Index count_ = 0;
  Real* weights_;
  std::int32_t* positions_;
};

GridSample::GridSample(const GridSampling& sampling, Operands operands, int threads)
    : sampling_(sampling),
      operands_(std::move(operands)),
      threads_(threads),
      pixels_(checked_product(operands_.input)) {
  if (pixels_ > kMostPositions)
    fail(ErrorCode::NotImplemented, "is not implemented for an image of {} pixels.", pixels_);
  for (std::size_t axis = 0; axis < operands_.input.size(); ++axis) {
    taps_ *= taps_along_axis(sampling.filter);
    if (taps_ > kMostTaps) {
      fail(ErrorCode::NotImplemented, "is not implemented for interpolation along {} axes.",
           operands_.input.size());
    }
  }
  block_ = round_up(std::clamp<Index>(kTableSize / taps_, 1, 512), kBlockMultiple);

  if (kComplex.contains(operands_.type)) {
    operands_.type = part_of(operands_.type);
    operands_.channels *= 2;
    operands_.input_stride *= 2;
    operands_.output_stride *= 2;
  }
}

Index GridSample::seat_bytes() const {
  return (taps_ + 4) * block_ * (size_of(operands_.grid_type) + sizeof(std::int32_t));
}

void GridSample::operator()(const void* in, const void* grid, void* out, void* scratch,
                            Crew& crew) const {
  const Index places = operands_.places;
  const Index blocks = ceil_div(places, block_);
  const Index grain = grain_of(std::min(block_, places) * taps_ * (operands_.channels + 4));

  crew.for_ranges(operands_.batch * blocks, grain, [&](Index first, Index last, int seat) {
    visit_type<kFloats>(operands_.grid_type, [&]<typename Real>(std::type_identity<Real>) {
      Table<Real> table(*this, static_cast<std::byte*>(scratch) + seat * seat_bytes());
      for (Index task = first; task < last; ++task) {
        const Index n = task / blocks;
        const Index start = task % blocks * block_;
        table.fill(static_cast<const Real*>(grid) + (n * places + start) * operands_.input.size(),
                   std::min(block_, places - start));

        const auto apply = [&]<typename T>(std::type_identity<T>) {
          table.apply(static_cast<const T*>(in), static_cast<T*>(out), n, start);
        };
        if (sampling_.filter == SamplingFilter::Nearest) {
          visit_size(size_of(operands_.type), apply);
        } else {
          apply(std::type_identity<Real>{});
        }
      }
    });
  });
}

}  // namespace redshank::compute
