#include "compute/resize_pass.h"

#include <algorithm>
#include <cmath>

#include "base/buffer.h"
#include "base/require_memory.h"
#include "compute/convert.h"
#include "compute/lines.h"

namespace redshank::compute {
namespace {

// In elements. A tile's rows are long enough to stream, and many enough that few of the inputs that
// two tiles share are resampled twice.
constexpr Index kTileWidth = 2048;
constexpr Index kTileSize = 32768;

/// A smaller pixel does not fill a vector.
constexpr Index kWholePixel = 8;

/// Rows of pixels.
template <typename T>
struct Image {
  T* data;
  Index row_stride;
  Index pixel_stride;

  [[nodiscard]] Image from_row(Index y) const {
    return {data + y * row_stride, row_stride, pixel_stride};
  }
  [[nodiscard]] Image<const T> read() const { return {data, row_stride, pixel_stride}; }
};

/// As convert(), but in one step for the bytes that images are made of.
template <typename Real>
void widen_to(const void* from, ElementType type, Real* __restrict to, Index count) {
  if (type == ElementType::UInt8) {
    std::copy_n(static_cast<const std::uint8_t*>(from), count, to);
  } else {
    convert(type, from, element_type_of<Real>(), to, count);
  }
}

template <typename Byte, typename Real>
void round_to_bytes(const Real* __restrict from, Byte* __restrict to, Index count) {
  using Limits = std::numeric_limits<Byte>;
  constexpr Real kShift = 3 / std::numeric_limits<Real>::epsilon() / 2;  // leaves no fraction
  for (Index i = 0; i < count; ++i) {
    const Real rounded = from[i] + kShift - kShift;
    const Real low = rounded > Limits::min() ? rounded : Limits::min();
    to[i] = static_cast<Byte>(static_cast<std::int32_t>(std::min<Real>(low, Limits::max())));
  }
}

/// Converts sums to the nearest values of an integer type, or bool. It may change them.
template <typename Real>
void round_to(Real* from, ElementType type, void* to, Index count) {
  if (type == ElementType::UInt8) {
    round_to_bytes(from, static_cast<std::uint8_t*>(to), count);
  } else if (type == ElementType::Int8) {
    round_to_bytes(from, static_cast<std::int8_t*>(to), count);
  } else {
    for (Index i = 0; i < count; ++i) from[i] = std::nearbyint(from[i]);
    convert(element_type_of<Real>(), from, type, to, count);
  }
}

}  // namespace

void ResizePass::Direction::cut(Index length) {
  const bool changes = !axis.is_identity();
  const Index read = changes ? std::abs(taps.positions[axis.output - 1] - taps.positions[0]) : 0;
  const Index step = std::max<Index>(read / axis.output, 1);
  const Index outputs = ceil_div(axis.output, ceil_div(axis.output, ceil_div(length, step)));

  for (Index first = 0; first < axis.output; first += outputs) {
    Side side{.outputs = {first, std::min(outputs, axis.output - first)}, .inputs = {}};
    side.inputs = side.outputs;
    if (changes) {
      const auto tap = [&](Index t) {
        return std::span(taps.positions).subspan(t * axis.output + first, side.outputs.count);
      };
      side.inputs.first = std::ranges::min(tap(0));
      side.inputs.count = std::ranges::max(tap(taps.count - 1)) + 1 - side.inputs.first;
    }
    most_inputs = std::max(most_inputs, side.inputs.count);
    sides.push_back(side);
  }
}

template <typename T>
Blend<T> ResizePass::Direction::blend(const Side& side, Index spread) const {
  const Index first = side.outputs.first * spread;
  const Index stride = axis.output * spread;
  Blend<T> args{.positions = {taps.positions.data() + first, stride},
                .taps = taps.count,
                .count = side.outputs.count * spread,
                .origin = side.inputs.first * spread,
                .extent = side.inputs.count * spread};
  if constexpr (std::is_same_v<T, float>) args.weights = {float_weights.data() + first, stride};
  if constexpr (std::is_same_v<T, double>) args.weights = {taps.weights.data() + first, stride};
  return args;
}

/// One seat's work, in the working type.
template <typename T>
class ResizePass::Tiles {
 public:
  Tiles(const ResizePass& pass, const void* in, void* out, void* scratch)
      : pass_(pass),
        in_(static_cast<const std::byte*>(in)),
        out_(static_cast<std::byte*>(out)),
        scratch_(static_cast<T*>(scratch)) {}

  void run(Index tile) {
    const Direction& across = pass_.across_;
    const Direction& down = pass_.down_;
    columns_ = across.sides[tile % std::ssize(across.sides)];
    tile /= std::ssize(across.sides);
    rows_ = down.sides[tile % std::ssize(down.sides)];
    tile /= std::ssize(down.sides);

    Index from = rows_.inputs.first * down.axis.input_stride +
                 columns_.inputs.first * across.axis.input_stride;
    Index to = rows_.outputs.first * down.axis.output_stride +
               columns_.outputs.first * across.axis.output_stride;
    for (const Axis& axis : pass_.planes_) {
      from += tile % axis.output * axis.input_stride;
      to += tile % axis.output * axis.output_stride;
      tile /= axis.output;
    }

    const std::byte* const input = in_ + from * static_cast<Index>(size_of(pass_.from_));
    Image<const T> source{reinterpret_cast<const T*>(input), down.axis.input_stride,
                          across.axis.input_stride};
    if constexpr (std::is_floating_point_v<T>) {
      if (pass_.from_ != pass_.working_) source = load(input);
    }

    std::byte* const target = out_ + to * static_cast<Index>(size_of(pass_.to_));
    if (pass_.to_ == pass_.working_) {
      resample(source,
               {reinterpret_cast<T*>(target), down.axis.output_stride, across.axis.output_stride});
    } else if constexpr (std::is_floating_point_v<T>) {
      const Image<T> sums = dense(pass_.input_tile_ + pass_.halfway_tile_, columns_.outputs);
      resample(source, sums);
      store(sums, target);
    }
  }

 private:
  [[nodiscard]] Image<T> dense(Index offset, Span columns) const {
    return {scratch_ + offset, columns.count * pass_.pixel_size_, pass_.pixel_size_};
  }

  /// Calls body(pixel, length) for the contiguous runs of a row of pixels.
  template <typename Body>
  void for_each_run(Index pixels, bool contiguous, const Body& body) const {
    const Index step = contiguous ? pixels : 1;
    for (Index x = 0; x < pixels; x += step) body(x, step * pass_.pixel_size_);
  }

  /// Calls body(row, rows) for the runs of the tile's input rows that are read.
  template <typename Body>
  void for_each_run_of_rows(const Body& body) const {
    const auto rows = std::span(pass_.rows_read_).subspan(rows_.inputs.first, rows_.inputs.count);
    for (auto first = rows.begin(); (first = std::find(first, rows.end(), 1)) != rows.end();) {
      const auto last = std::find(first, rows.end(), 0);
      body(first - rows.begin(), last - first);
      first = last;
    }
  }

  [[nodiscard]] Image<const T> load(const std::byte* from) const {
    const Index row_stride = pass_.down_.axis.input_stride;
    const Index stride = pass_.across_.axis.input_stride;
    const Image<T> tile = dense(0, columns_.inputs);
    const auto size = static_cast<Index>(size_of(pass_.from_));
    for (Index y = 0; y < rows_.inputs.count; ++y) {
      if (!pass_.rows_read_.empty() && pass_.rows_read_[rows_.inputs.first + y] == 0) continue;
      for_each_run(columns_.inputs.count, stride == tile.pixel_stride, [&](Index x, Index length) {
        widen_to(from + (y * row_stride + x * stride) * size, pass_.from_,
                 tile.data + y * tile.row_stride + x * tile.pixel_stride, length);
      });
    }
    return tile.read();
  }

  void store(Image<T> sums, std::byte* to) const {
    const Index row_stride = pass_.down_.axis.output_stride;
    const Index stride = pass_.across_.axis.output_stride;
    const auto size = static_cast<Index>(size_of(pass_.to_));
    for (Index y = 0; y < rows_.outputs.count; ++y) {
      for_each_run(columns_.outputs.count, stride == sums.pixel_stride, [&](Index x, Index length) {
        round_to(sums.data + y * sums.row_stride + x * sums.pixel_stride, pass_.to_,
                 to + (y * row_stride + x * stride) * size, length);
      });
    }
  }

  void resample(Image<const T> from, Image<T> to) const {
    if (pass_.down_.axis.is_identity()) {
      resample_across(from, to, rows_.outputs.count);
    } else if (pass_.filter_ == SamplingFilter::Nearest && !pass_.by_element_) {
      copy_pixels(from, to);
    } else if (pass_.down_first_) {
      const Image<T> halfway = dense(pass_.input_tile_, columns_.inputs);
      resample_down(from, halfway, columns_.inputs.count);
      resample_across(halfway.read(), to, rows_.outputs.count);
    } else {
      const Image<T> halfway = dense(pass_.input_tile_, columns_.outputs);
      for_each_run_of_rows([&](Index y, Index rows) {
        resample_across(from.from_row(y), halfway.from_row(y), rows);
      });
      resample_down(halfway.read(), to, columns_.outputs.count);
    }
  }

  /// Copying whole pixels costs no more than copying rows, so this needs no halfway tile.
  void copy_pixels(Image<const T> from, Image<T> to) const {
    const std::int32_t* const sources = &pass_.down_.taps.positions[rows_.outputs.first];
    for (Index y = 0; y < rows_.outputs.count; ++y) {
      if (y > 0 && sources[y] == sources[y - 1] && to.pixel_stride == pass_.pixel_size_) {
        std::copy_n(to.from_row(y - 1).data, columns_.outputs.count * to.pixel_stride,
                    to.from_row(y).data);
      } else {
        resample_across(from.from_row(sources[y] - rows_.inputs.first), to.from_row(y), 1);
      }
    }
  }

  void resample_down(Image<const T> from, Image<T> to, Index pixels) const {
    Blend<T> args = pass_.down_.blend<T>(rows_, 1);
    const bool contiguous =
        from.pixel_stride == pass_.pixel_size_ && to.pixel_stride == pass_.pixel_size_;
    for_each_run(pixels, contiguous, [&](Index x, Index length) {
      args.in = {from.data + x * from.pixel_stride, from.row_stride};
      args.out = {to.data + x * to.pixel_stride, to.row_stride};
      args.breadth = length;
      blend_rows(args);
    });
  }

  void resample_across(Image<const T> from, Image<T> to, Index rows) const {
    Blend<T> args = pass_.across_.blend<T>(columns_, pass_.by_element_ ? pass_.pixel_size_ : 1);
    if (pass_.by_element_) {
      args.in = {from.data, from.row_stride};
      args.out = {to.data, to.row_stride};
      args.breadth = rows;
      blend_columns(args);
      return;
    }

    args.breadth = pass_.pixel_size_;
    for (Index y = 0; y < rows; ++y) {
      args.in = {from.data + y * from.row_stride, from.pixel_stride};
      args.out = {to.data + y * to.row_stride, to.pixel_stride};
      blend_rows(args);
    }
  }

  const ResizePass& pass_;
  const std::byte* in_;
  std::byte* out_;
  T* scratch_;
  Side rows_{};
  Side columns_{};
};

ElementType ResizePass::working_type(SamplingFilter filter, ElementType type) {
  if (filter == SamplingFilter::Nearest || kFloats.contains(type)) return type;
  return size_of(type) == 1 ? ElementType::Float32 : ElementType::Float64;
}

ResizePass::ResizePass(const Sampling& sampling, ElementType from, ElementType to,
                       std::span<const Axis> axes)
    : filter_(sampling.filter), from_(from), to_(to), working_(working_type(filter_, from)) {
  assign_axes(axes);
  for (Direction* const direction : {&across_, &down_}) {
    const Axis& axis = direction->axis;
    if (axis.is_identity()) continue;
    if (axis.input > kMostPositions)
      fail(ErrorCode::NotImplemented, "is not implemented for an axis of {} elements.", axis.input);
    direction->taps = taps_of(sampling, axis);
  }

  // Outputs that are written in place take no room, so a tile may have more as rows multiply.
  const Index growth =
      to_ == working_ ? std::clamp<Index>(down_.axis.output / down_.axis.input, 1, 8) : 1;
  across_.cut(ceil_div(kTileWidth * std::min<Index>(growth, 4), pixel_size_));
  const Index columns = across_.sides[0].outputs.count;
  down_.cut(ceil_div(kTileSize * growth, std::max(columns, across_.most_inputs) * pixel_size_));
  const Index rows = down_.sides[0].outputs.count;
  if (!down_.axis.is_identity()) choose_order();

  const auto tile = [&](Index height, Index width) {
    return round_up(checked_multiply(height * width, pixel_size_), kCacheLine);
  };
  if (!down_.axis.is_identity())
    halfway_tile_ =
        down_first_ ? tile(rows, across_.most_inputs) : tile(down_.most_inputs, columns);
  if (to_ != working_) output_tile_ = tile(rows, columns);
  if (from_ != working_) input_tile_ = tile(down_.most_inputs, across_.most_inputs);

  if (by_element_ && pixel_size_ > 1) spread_taps();
  if (working_ != ElementType::Float32) return;
  for (Direction* const direction : {&across_, &down_}) {
    const std::vector<double> weights = std::move(direction->taps.weights);
    direction->float_weights.assign(weights.begin(), weights.end());
  }
}

void ResizePass::assign_axes(std::span<const Axis> axes) {
  // Inner axes join the pixel for as long as it stays dense on both sides.
  std::size_t end = axes.size();
  for (; axes[end - 1].is_identity(); --end) {
    const Axis& axis = axes[end - 1];
    const bool dense = axis.input_stride == pixel_size_ && axis.output_stride == pixel_size_;
    if (axis.output > 1 && !dense) break;
    pixel_size_ *= axis.output;
  }

  for (std::size_t i = end; i-- > 0;) {
    if (!axes[i].is_identity()) {
      (across_.axis.is_identity() ? across_ : down_).axis = axes[i];
    } else if (axes[i].output > 1) {
      planes_.push_back(axes[i]);
    }
  }
  if (down_.axis.is_identity() && !planes_.empty()) {
    down_.axis = planes_[0];
    planes_.erase_at(0);
  }

  const Axis& axis = across_.axis;
  by_element_ = pixel_size_ < kWholePixel && axis.input <= kMostPositions / pixel_size_ &&
                axis.input_stride == pixel_size_ && axis.output_stride == pixel_size_;
}

void ResizePass::choose_order() {
  const Taps& taps = down_.taps;
  require_memory(down_.axis.input, 1);
  rows_read_.assign(down_.axis.input, 0);
  for (std::size_t i = 0; i < taps.positions.size(); ++i) {
    if (taps.weights.empty() || taps.weights[i] != 0) rows_read_[taps.positions[i]] = 1;
  }

  // The taps that each order takes, where one that gathers elements counts as several.
  const auto cost = [&](Index rows_across, Index columns_down) {
    constexpr double kGatherCost = 4;
    const auto across = static_cast<double>(rows_across) * std::ssize(across_.taps.positions);
    const auto down = static_cast<double>(columns_down) * std::ssize(taps.positions);
    return across * (by_element_ ? kGatherCost : 1) + down;
  };
  down_first_ = cost(down_.axis.output, across_.most_inputs * std::ssize(across_.sides)) <
                cost(std::ranges::count(rows_read_, 1), across_.axis.output);
}

/// Gives each element of a pixel its own taps.
void ResizePass::spread_taps() {
  require_memory(std::ssize(across_.taps.positions) * pixel_size_,
                 sizeof(std::int32_t) + sizeof(double));
  Taps spread{.count = across_.taps.count};
  spread.positions.reserve(across_.taps.positions.size() * pixel_size_);
  for (const std::int32_t position : across_.taps.positions) {
    for (Index c = 0; c < pixel_size_; ++c)
      spread.positions.push_back(static_cast<std::int32_t>(position * pixel_size_ + c));
  }
  for (const double weight : across_.taps.weights)
    spread.weights.insert(spread.weights.end(), pixel_size_, weight);
  across_.taps = std::move(spread);
}

Index ResizePass::seat_bytes() const {
  return checked_multiply(input_tile_ + halfway_tile_ + output_tile_, size_of(working_));
}

void ResizePass::operator()(const void* in, void* out, void* scratch, Crew& crew) const {
  Index count = std::ssize(across_.sides) * std::ssize(down_.sides);
  for (const Axis& axis : planes_) count *= axis.output;
  const Index size = std::max(across_.most_inputs * down_.most_inputs,
                              across_.sides[0].outputs.count * down_.sides[0].outputs.count);

  crew.for_ranges(count, grain_of(size * pixel_size_), [&](Index first, Index last, int seat) {
    const auto run = [&]<typename T>(std::type_identity<T>) {
      Tiles<T> tiles(*this, in, out, static_cast<std::byte*>(scratch) + seat * seat_bytes());
      for (Index tile = first; tile < last; ++tile) tiles.run(tile);
    };
    if (filter_ == SamplingFilter::Nearest) {
      visit_size(size_of(working_), run);
    } else {
      visit_type<kFloats>(working_, run);
    }
  });
}

}  // namespace redshank::compute
