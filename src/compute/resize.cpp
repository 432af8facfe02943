#include "compute/resize.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/buffer.h"
#include "base/element_types.h"
#include "compute/lines.h"

namespace redshank::compute {
namespace {

// The rows that are kept for a strip of this many elements stay in L2.
constexpr Index kStripSize = 16384;

/// A run of elements, and its share in a sum.
template <typename T>
struct Term {
  const T* data;
  T weight;
};

template <typename T>
void weighted_sum(std::span<const Term<T>> terms, Index offset, Index count, T* __restrict out) {
  const Term<T> first = terms[0];
  if (terms.size() == 1) {
    std::copy_n(first.data + offset, count, out);
    return;
  }

  const Term<T> second = terms[1];
  for (Index i = 0; i < count; ++i) {
    out[i] = first.data[offset + i] * first.weight + second.data[offset + i] * second.weight;
  }
  for (const Term<T> term : terms.subspan(2)) {
    for (Index i = 0; i < count; ++i) out[i] += term.data[offset + i] * term.weight;
  }
}

template <typename T>
T round_and_saturate(double value) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<T>) {
    if (!(value > static_cast<double>(Limits::lowest()))) return Limits::lowest();
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
    value = std::nearbyint(value);
  }
  return static_cast<T>(value);
}

}  // namespace

/// A task: part of one output row.
struct Resize::Strip {
  Index first_pixel = 0;
  Index pixels = 0;
  Index output = 0;                     // the offset of its first pixel
  const Tap* taps = nullptr;            // those of its first pixel
  SmallVector<Tap, 4> sources{{0, 1}};  // the offsets and weights of input rows
};

/// One thread's work for Linear or Cubic, with sums of float for float32 and otherwise of double.
template <typename Sum>
class Resize::Interpolation {
 public:
  Interpolation(const Resize& resize, const void* in, void* out, void* scratch)
      : resize_(resize), in_(in), out_(out), scratch_(static_cast<Sum*>(scratch)) {}

  void run(Index first, Index last, const Tap* taps) {
    for (Index task = first; task < last; ++task) {
      const Strip strip = resize_.strip(task, taps);
      if (task % resize_.rows_ == 0) kept_.clear();

      SmallVector<Term<Sum>, 4> terms;
      for (const Tap source : strip.sources) {
        terms.push_back({resampled(strip, source.position), static_cast<Sum>(source.weight)});
      }
      store(strip, terms);
    }
  }

 private:
  [[nodiscard]] Sum* slot(std::size_t i) const {
    return scratch_ + i * resize_.strip_pixels_ * resize_.pixel_size_;
  }

  /// The input row at `offset`, resampled. A new one takes the place of one that the strip can
  /// spare.
  const Sum* resampled(const Strip& strip, Index offset) {
    const Index* const found = std::ranges::find(kept_, offset);
    if (found != kept_.end()) return slot(found - kept_.begin());

    const auto spare = [&](Index row) {
      return std::ranges::find(strip.sources, row, &Tap::position) == strip.sources.end();
    };
    const std::size_t place = std::ranges::find_if(kept_, spare) - kept_.begin();
    if (place == kept_.size()) kept_.push_back(offset);
    kept_[place] = offset;

    visit([&]<typename T>(std::type_identity<T>) {
      resample(strip, static_cast<const T*>(in_) + offset, slot(place));
    });
    return slot(place);
  }

  template <typename T>
  void resample(const Strip& strip, const T* row, Sum* __restrict out) const {
    const Index size = resize_.pixel_size_;
    const Index stride = resize_.row_axis().input_stride;
    const Index count = resize_.sampling_.taps();

    for (Index x = 0; x < strip.pixels; ++x, out += size) {
      for (Index t = 0; t < count; t += 2) {
        const Tap* const pair = strip.taps + x * count + t;
        const T* const a = row + pair[0].position * stride;
        const T* const b = row + pair[1].position * stride;
        const auto term = [a, b, u = static_cast<Sum>(pair[0].weight),
                           v = static_cast<Sum>(pair[1].weight)](Index c) {
          return static_cast<Sum>(a[c]) * u + static_cast<Sum>(b[c]) * v;
        };
        if (t == 0) {
          for (Index c = 0; c < size; ++c) out[c] = term(c);
        } else {
          for (Index c = 0; c < size; ++c) out[c] += term(c);
        }
      }
    }
  }

  void store(const Strip& strip, std::span<const Term<Sum>> terms) const {
    const Index stride = resize_.row_axis().output_stride;
    const Index runs = stride == resize_.pixel_size_ ? 1 : strip.pixels;
    const Index length = strip.pixels / runs * resize_.pixel_size_;

    visit([&]<typename T>(std::type_identity<T>) {
      for (Index run = 0; run < runs; ++run) {
        T* const out = static_cast<T*>(out_) + strip.output + run * stride;
        if constexpr (std::is_same_v<T, Sum>) {
          weighted_sum(terms, run * length, length, out);
        } else {
          Sum* const sums = slot(resize_.sources_);
          weighted_sum(terms, run * length, length, sums);
          std::transform(sums, sums + length, out, round_and_saturate<T>);
        }
      }
    });
  }

  template <typename Visitor>
  void visit(const Visitor& visitor) const {
    constexpr TypeSet kServed = std::is_same_v<Sum, float>
                                    ? TypeSet{ElementType::Float32}
                                    : TypeSet{ElementType::Float64, kIntegers};
    visit_type<kServed>(resize_.type_, visitor);
  }

  const Resize& resize_;
  const void* in_;
  void* out_;
  Sum* scratch_;
  Extents kept_;  // the offset of the input row in each slot
};

Resize::Resize(const Sampling& sampling, ElementType type, std::span<const Axis> axes, int threads)
    : sampling_(sampling), type_(type), threads_(threads), axes_(axes) {
  for (; axes_.back().is_identity(); axes_.pop_back()) pixel_size_ *= axes_.back().output;
  strip_pixels_ = std::clamp<Index>(kStripSize / pixel_size_, 1, row_axis().output);

  for (const Axis& axis : axes_) {
    if (!axis.is_identity())
      tap_count_ = checked_add(tap_count_, checked_multiply(axis.output, sampling.taps()));
    if (&axis == &row_axis()) break;
    rows_ *= axis.output;
    if (!axis.is_identity()) sources_ *= sampling.taps();
  }
}

Index Resize::seat_bytes() const {
  if (sampling_.filter == Filter::Nearest) return 0;
  const Index sum_size = type_ == ElementType::Float32 ? sizeof(float) : sizeof(double);
  return round_up(checked_multiply(strip_pixels_ * pixel_size_, (sources_ + 1) * sum_size),
                  kCacheLine);
}

// Scratch holds each seat's rows, and then the taps of each axis that changes, innermost first.
Index Resize::scratch_bytes() const {
  return checked_add(checked_multiply(seat_bytes(), threads_),
                     checked_multiply(tap_count_, sizeof(Tap)));
}

Resize::Strip Resize::strip(Index task, const Tap* taps) const {
  const Index count = sampling_.taps();
  Strip result{.first_pixel = task / rows_ * strip_pixels_};
  result.pixels = std::min(strip_pixels_, row_axis().output - result.first_pixel);
  result.output = result.first_pixel * row_axis().output_stride;
  result.taps = taps + result.first_pixel * count;
  taps += row_axis().output * count;

  Index rest = task % rows_;
  for (std::size_t i = axes_.size() - 1; i-- > 0; rest /= axes_[i].output) {
    const Axis& axis = axes_[i];
    const Index o = rest % axis.output;
    result.output += o * axis.output_stride;
    if (axis.is_identity()) {
      for (Tap& source : result.sources) source.position += o * axis.input_stride;
      continue;
    }

    SmallVector<Tap, 4> sources;
    for (const Tap tap : std::span(taps + o * count, count)) {
      for (const Tap source : result.sources) {
        sources.push_back(
            {source.position + tap.position * axis.input_stride, source.weight * tap.weight});
      }
    }
    result.sources = std::move(sources);
    taps += axis.output * count;
  }
  return result;
}

template <typename T>
void Resize::copy_nearest(Index first, Index last, const Tap* taps, const T* in, T* out) const {
  const Index from_stride = row_axis().input_stride;
  const Index to_stride = row_axis().output_stride;
  const T* last_from = in;
  const T* last_to = out;

  for (Index task = first; task < last; ++task) {
    const Strip part = strip(task, taps);
    const T* const from = in + part.sources[0].position;
    T* const to = out + part.output;

    const bool repeats = task != first && task % rows_ != 0 && from == last_from;
    if (repeats && to_stride == pixel_size_) {
      std::copy_n(last_to, part.pixels * pixel_size_, to);
    } else if (pixel_size_ == 1) {
      for (Index x = 0; x < part.pixels; ++x)
        to[x * to_stride] = from[part.taps[x].position * from_stride];
    } else {
      for (Index x = 0; x < part.pixels; ++x) {
        std::copy_n(from + part.taps[x].position * from_stride, pixel_size_, to + x * to_stride);
      }
    }
    last_from = from;
    last_to = to;
  }
}

void Resize::operator()(const void* in, void* out, void* scratch, Crew& crew) const {
  auto* const seats = static_cast<std::byte*>(scratch);
  auto* const taps = reinterpret_cast<Tap*>(seats + seat_bytes() * threads_);
  Tap* next = taps;
  for (std::size_t i = axes_.size(); i-- > 0;) {
    if (axes_[i].is_identity()) continue;
    write_taps(sampling_, axes_[i], next);
    next += axes_[i].output * sampling_.taps();
  }

  const Index tasks = ceil_div(row_axis().output, strip_pixels_) * rows_;
  crew.for_ranges(
      tasks, grain_of(strip_pixels_ * pixel_size_), [&](Index first, Index last, int seat) {
        void* const rows = seats + seat * seat_bytes();
        if (sampling_.filter == Filter::Nearest) {
          visit_size(size_of(type_), [&]<typename T>(std::type_identity<T>) {
            copy_nearest(first, last, taps, static_cast<const T*>(in), static_cast<T*>(out));
          });
        } else if (type_ == ElementType::Float32) {
          Interpolation<float>(*this, in, out, rows).run(first, last, taps);
        } else {
          Interpolation<double>(*this, in, out, rows).run(first, last, taps);
        }
      });
}

}  // namespace redshank::compute
