#include "compute/pool.h"

#include <cmath>
#include <limits>

#include "base/cpu.h"
#include "base/element_types.h"
#include "base/layout.h"
#include "compute/lines.h"
#include "compute/scalar.h"

namespace redshank::compute {
namespace {

/// The part of one axis that an output reads.
struct Reach {
  Index first;    // the position of the first tap that is inside the image
  Index taps;     // how many are
  Index divisor;  // how many count towards an average
};

/// How many of an output's taps lie before `position`.
Index taps_before(const WindowAxis& axis, Index o, Index position) {
  const Index distance = std::max<Index>(position - axis.position(o, 0), 0);
  return std::min(axis.dilation == 1 ? distance : ceil_div(distance, axis.dilation), axis.taps);
}

Reach reach_of(const WindowAxis& axis, Index o, PoolKind kind) {
  const Index skipped = taps_before(axis, o, 0);
  const Index taps = taps_before(axis, o, axis.input) - skipped;
  const bool padding_counts = kind == PoolKind::AverageWithPadding;
  return {axis.position(o, skipped), taps,
          padding_counts ? taps_before(axis, o, axis.input + axis.pad_after) : taps};
}

/// The pixels that one output reads, on three axes.
struct Box {
  Index input;  // both are offsets
  Index output;
  Index extents[3];
  Index steps[3];
  Index divisor;

  [[nodiscard]] bool is_empty() const { return std::ranges::count(extents, 0) > 0; }
};

/// Calls body(box) for output pixels [first, last), counted through all the images.
template <typename Body>
void for_each_box(const Pool& pool, Index first, Index last, const Body& body) {
  Window window;
  std::ranges::copy_backward(pool.axes, window.axes.end());
  const auto& [depth, height, width] = window.axes;
  const Index row_stride = width.input * pool.input_stride;
  const Index plane_stride = height.input * row_stride;

  for (Index row = first / width.output; row * width.output < last; ++row) {
    const Index plane = row / height.output;
    const Reach z = reach_of(depth, plane % depth.output, pool.kind);
    const Reach y = reach_of(height, row % height.output, pool.kind);
    const Index row_offset =
        (plane / depth.output * depth.input + z.first) * plane_stride + y.first * row_stride;

    const Index start = row * width.output;
    for (Index pixel = std::max(first, start); pixel < std::min(last, start + width.output);
         ++pixel) {
      const Reach x = reach_of(width, pixel - start, pool.kind);
      body(Box{row_offset + x.first * pool.input_stride,
               pixel * pool.output_stride,
               {z.taps, y.taps, x.taps},
               {depth.dilation * plane_stride, height.dilation * row_stride,
                width.dilation * pool.input_stride},
               z.divisor * y.divisor * x.divisor});
    }
  }
}

void pool_floats(const Pool& pool, const float* in, float* out, Index first, Index last) {
  const bool is_max = pool.kind == PoolKind::Max;
  for_each_box(pool, first, last, [&](const Box& box) {
    if (box.is_empty()) {
      std::fill_n(out + box.output, pool.channels,
                  is_max ? std::numeric_limits<float>::lowest() : 0);
      return;
    }
    active_kernels().reduce_box(
        {.reduction = is_max ? kernels::Reduction::Max : kernels::Reduction::Sum,
         .in = in + box.input,
         .extents = {box.extents[0], box.extents[1], box.extents[2]},
         .steps = {box.steps[0], box.steps[1], box.steps[2]},
         .out = out + box.output,
         .channels = pool.channels,
         .scale = is_max ? 1 : 1 / static_cast<float>(box.divisor)});
  });
}

void pool_bytes(const Pool& pool, const std::uint8_t* in, std::uint8_t* out, Index first,
                Index last) {
  const kernels::QuantizeTable& table = *active_kernels().quantize;
  const auto kernel = pool.kind == PoolKind::Max ? table.max_codes : table.average_codes;
  kernels::PoolCodes codes{
      .channels = pool.channels, .in_coding = pool.input_coding, .out_coding = pool.output_coding};
  codes.in_coding.is_signed = pool.type == ElementType::Int8;

  for_each_box(pool, first, last, [&](const Box& box) {
    codes.in = box.is_empty() ? in : in + box.input;
    std::ranges::copy(box.extents, codes.extents);
    std::ranges::copy(box.steps, codes.steps);
    codes.out = out + box.output;
    codes.divisor = static_cast<float>(std::max<Index>(box.divisor, 1));
    kernel(codes);
  });
}

// What follows is the generic path.

/// The pixels that one output reads, over any number of axes.
class Footprint {
 public:
  explicit Footprint(const Pool& pool) : pool_(pool), reaches_(pool.axes.size()) {
    Extents shape;
    for (const WindowAxis& axis : pool.axes) shape.push_back(axis.input);
    AxisOrder order = row_major(shape.size());
    if (pool.column_major) std::ranges::reverse(order);
    strides_ = Layout::dense(shape).strides;
    number_strides_ = Layout::dense(shape, order).strides;
    image_size_ = checked_product(shape);
  }

  /// `pixel` counts through all the output's images.
  void move_to(Index pixel) {
    divisor_ = 1;
    is_empty_ = false;
    for (std::size_t i = reaches_.size(); i-- > 0; pixel /= pool_.axes[i].output) {
      reaches_[i] = reach_of(pool_.axes[i], pixel % pool_.axes[i].output, pool_.kind);
      divisor_ *= static_cast<double>(reaches_[i].divisor);
      is_empty_ |= reaches_[i].taps == 0;
    }
    image_ = pixel;
  }

  [[nodiscard]] bool is_empty() const { return is_empty_; }
  [[nodiscard]] double divisor() const { return divisor_; }

  /// The place at which a channel of this image starts, in (images, channels, pixels).
  [[nodiscard]] Index start_of(Index channel) const {
    return (image_ * pool_.channels + channel) * image_size_;
  }

  /// Calls body(offset, number) for each pixel, in row-major order. The offset is in the input, and
  /// the number counts the pixels of one image.
  template <typename Body>
  void for_each(const Body& body) const {
    if (!is_empty_) walk(0, image_ * image_size_, 0, body);
  }

 private:
  template <typename Body>
  void walk(std::size_t axis, Index pixel, Index number, const Body& body) const {
    if (axis == reaches_.size()) {
      body(pixel * pool_.input_stride, number);
      return;
    }
    for (Index tap = 0; tap < reaches_[axis].taps; ++tap) {
      const Index position = reaches_[axis].first + tap * pool_.axes[axis].dilation;
      walk(axis + 1, pixel + position * strides_[axis], number + position * number_strides_[axis],
           body);
    }
  }

  const Pool& pool_;
  SmallVector<Reach> reaches_;
  Extents strides_;
  Extents number_strides_;
  Index image_size_;
  Index image_ = 0;
  double divisor_ = 1;
  bool is_empty_ = false;
};

/// The most channels that are pooled together.
constexpr Index kBundle = 128;

template <typename T>
void take_maxima(const Footprint& footprint, const T* in, Index count, T* out) {
  using Limits = std::numeric_limits<T>;
  const bool infinite = Limits::has_infinity && !footprint.is_empty();
  std::fill_n(out, count, infinite ? static_cast<T>(-Limits::infinity()) : Limits::lowest());
  footprint.for_each([=](Index offset, Index /*number*/) {
    std::transform(out, out + count, in + offset, out, kMax);
  });
}

/// Finds where the maxima are. The first of the channels is `channel`.
template <typename T>
void find_maxima(const Footprint& footprint, const T* in, Index channel, Index count,
                 const T* maxima, Index* places) {
  std::fill_n(places, count, -1);
  footprint.for_each([=](Index offset, Index number) {
    for (Index c = 0; c < count; ++c) {
      // A mask, since a branch here is a matter of chance. If x is NaN, so is the maximum.
      const T x = in[offset + c];
      const Index found = -(Index{x == maxima[c]} | Index{std::isnan(x)});
      places[c] += (number + 1) & found & (places[c] >> 63);
    }
  });
  if (footprint.is_empty()) return;
  for (Index c = 0; c < count; ++c) places[c] += footprint.start_of(channel + c);
}

template <typename T>
void take_sums(const Pool& pool, const Footprint& footprint, const T* in, Index count, T* out) {
  const auto reduce = [&](auto term, auto result) {
    double sums[kBundle];
    std::fill_n(sums, count, 0);
    footprint.for_each([&](Index offset, Index /*number*/) {
      for (Index c = 0; c < count; ++c) sums[c] += term(in[offset + c]);
    });
    for (Index c = 0; c < count; ++c) out[c] = static_cast<T>(result(sums[c]));
  };
  const auto same = [](double x) { return x; };

  if (pool.kind != PoolKind::Norm) {
    reduce(same,
           [divisor = std::max(footprint.divisor(), 1.0)](double sum) { return sum / divisor; });
  } else if (pool.power == 1) {
    reduce([](double x) { return std::abs(x); }, same);
  } else if (pool.power == 2) {
    reduce([](double x) { return x * x; }, [](double sum) { return std::sqrt(sum); });
  } else {
    reduce([&](double x) { return std::pow(std::abs(x), pool.power); },
           [&](double sum) { return std::pow(sum, 1 / pool.power); });
  }
}

template <typename T>
void pool_pixels(const Pool& pool, const T* in, T* out, Index* places, Index first, Index last) {
  Footprint footprint(pool);
  for (Index pixel = first; pixel < last; ++pixel) {
    footprint.move_to(pixel);
    for (Index c = 0; c < pool.channels; c += kBundle) {
      const Index count = std::min(kBundle, pool.channels - c);
      T* const to = out + pixel * pool.output_stride + c;
      if (pool.kind == PoolKind::Max) {
        take_maxima(footprint, in + c, count, to);
        if (places != nullptr)
          find_maxima(footprint, in + c, c, count, to, places + pixel * pool.channels + c);
      } else if constexpr (std::is_floating_point_v<T>) {
        take_sums(pool, footprint, in + c, count, to);
      }
    }
  }
}

}  // namespace

double Pool::taps() const {
  double count = 1;
  for (const WindowAxis& axis : axes) count *= static_cast<double>(axis.taps);
  return count;
}

void Pool::operator()(const void* in, void* out, Index* places, Crew& crew) const {
  constexpr TypeSet kServed{kFloats, kByteCodes};
  constexpr Index kCostOfPixel = 64;  // of finding its window, as a number of elements read
  Index pixels = images;
  Index reads = channels;
  for (const WindowAxis& axis : axes) {
    pixels *= axis.output;
    reads *= std::min(axis.taps, axis.input);
  }
  const bool has_kernel = type != ElementType::Float64 && kind != PoolKind::Norm &&
                          axes.size() <= Window{}.axes.size() && places == nullptr;

  crew.for_ranges(pixels, grain_of(reads + kCostOfPixel), [&](Index first, Index last, int) {
    if (!has_kernel) {
      visit_type<kServed>(type, [&]<typename T>(std::type_identity<T>) {
        pool_pixels(*this, static_cast<const T*>(in), static_cast<T*>(out), places, first, last);
      });
    } else if (type == ElementType::Float32) {
      pool_floats(*this, static_cast<const float*>(in), static_cast<float*>(out), first, last);
    } else {
      pool_bytes(*this, static_cast<const std::uint8_t*>(in), static_cast<std::uint8_t*>(out),
                 first, last);
    }
  });
}

}  // namespace redshank::compute
