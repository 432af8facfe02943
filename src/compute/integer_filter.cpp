#include "compute/integer_filter.h"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "base/cpu.h"
#include "compute/weight_store.h"

namespace redshank::compute {
namespace {

using kernels::IntegerPanel;
using kernels::kIntegerWinogradPlanes;
using kernels::kStepDepth;

// Fewer weights than this are not worth another thread.
constexpr Index kGrain = 32768;

/// Reads weights as signed bytes: an unsigned one, and its zero point, are less 128.
class Reader {
 public:
  explicit Reader(const IntegerWeights& weights)
      : weights_(weights), flip_(weights.is_signed ? 0 : 0x80) {
    const FilterShape& shape = weights.shape;
    places_.reserve(shape.tap_count() * shape.channels);
    for (Index tap = 0; tap < shape.tap_count(); ++tap) {
      const Index first = tap_offset(shape, weights.source, tap);
      for (Index c = 0; c < shape.channels; ++c)
        places_.push_back(first + c * weights.source.channel_stride);
    }
  }

  [[nodiscard]] const FilterShape& shape() const { return weights_.shape; }
  [[nodiscard]] Index columns() const { return weights_.columns(); }
  [[nodiscard]] Index depth() const { return std::ssize(places_); }
  [[nodiscard]] int zero_point(Index column) const { return weights_.zero_points[column] - flip_; }

  /// Calls body(k, weight less zero point) down a column. Taps are outermost along the depth.
  template <typename Body>
  void for_each_centred(Index column, const Body& body) const {
    const std::uint8_t* const codes = codes_of(column);
    const int flip = flip_ ^ 0x80;
    const int zero = zero_point(column) + 128;
    for (Index k = 0; const Index place : places_) body(k++, (codes[place] ^ flip) - zero);
  }

  /// Lays out `count` columns of one group as the steps of a panel, filled with zeros.
  kernels::IntegerSteps read_panel(Index column, Index count,
                                   std::vector<std::uint32_t>& words) const {
    const Index width = integer_kernels().panel_width;
    const Index steps = ceil_div(depth(), kStepDepth);
    const Index stride = weights_.source.output_stride;
    words.assign(steps * width, 0);

    for (Index step = 0; step < steps; ++step) {
      const Index k = step * kStepDepth;
      const Index present = std::min(kStepDepth, depth() - k);
      const auto place = [&](Index i) { return places_[k + std::min(i, present - 1)]; };
      const Index places[] = {place(0), place(1), place(2), place(3)};
      const std::uint32_t kept = ~0U >> (8 * (kStepDepth - present));
      const std::uint32_t flips = flip_ * 0x01010101U;

      const std::uint8_t* codes = codes_of(column);
      for (std::uint32_t& word : std::span(words).subspan(step * width, count)) {
        const auto byte = [&](int i) { return std::uint32_t{codes[places[i]]} << (8 * i); };
        word = ((byte(0) | byte(1) | byte(2) | byte(3)) ^ flips) & kept;
        codes += stride;
      }
    }
    return {reinterpret_cast<const std::int8_t*>(words.data()), steps};
  }

 private:
  [[nodiscard]] const std::uint8_t* codes_of(Index column) const {
    return weights_.codes + column / shape().outputs * weights_.source.group_stride +
           column % shape().outputs * weights_.source.output_stride;
  }

  const IntegerWeights& weights_;
  int flip_;
  std::vector<Index> places_;  // of each weight of a column, from its first
};

Index panel_count(const FilterShape& shape) {
  return shape.groups * ceil_div(shape.outputs, integer_kernels().panel_width);
}

/// Calls body(panel, columns, temporary) for every panel of every group.
template <typename T, typename Body>
void for_each_panel(const FilterShape& shape, Crew& crew, const Body& body) {
  const Index width = integer_kernels().panel_width;
  const Index panels = ceil_div(shape.outputs, width);
  const Index grain = kGrain / (shape.tap_count() * shape.channels * width + 1);

  crew.for_ranges(panel_count(shape), grain, [&](Index first, Index last, int) {
    std::vector<T> temporary;
    for (Index panel = first; panel < last; ++panel) {
      const Index output = panel % panels * width;
      body(panel,
           Span{panel / panels * shape.outputs + output, std::min(width, shape.outputs - output)},
           temporary);
    }
  });
}

/// The most neighbouring groups that one panel has room for, and that divide the rest evenly.
Index groups_to_merge(const FilterShape& shape) {
  Index count = std::clamp<Index>(integer_kernels().panel_width / std::max<Index>(shape.outputs, 1),
                                  1, shape.groups);
  while (shape.groups % count != 0) --count;
  return count;
}

/// The same convolution with every `count` groups as one, in which the weights between different
/// groups are their columns' zero points. `codes` receives the weights.
IntegerWeights merge_groups(const IntegerWeights& weights, Index count,
                            std::vector<std::uint8_t>& codes) {
  const FilterShape& narrow = weights.shape;
  const FilterShape shape{narrow.groups / count, narrow.outputs * count, narrow.channels * count,
                          narrow.taps};
  const Index depth = shape.tap_count() * shape.channels;
  codes.resize(weights.columns() * depth);

  const Reader reader(weights);
  for (Index column = 0; column < weights.columns(); ++column) {
    std::uint8_t* const own = codes.data() + column * depth;
    const Index first = column / narrow.outputs % count * narrow.channels;
    std::fill_n(own, depth, static_cast<std::uint8_t>(weights.zero_points[column]));
    reader.for_each_centred(column, [&](Index k, int weight) {
      own[k / narrow.channels * shape.channels + first + k % narrow.channels] += weight;
    });
  }

  const Index line = shape.taps[2] * shape.channels;
  return {shape,
          {0, shape.outputs * depth, depth, 1, {shape.taps[1] * line, line, shape.channels}},
          codes.data(),
          weights.is_signed,
          weights.zero_points};
}

/// A filter's entries in the store, as arrays.
struct Entries {
  WeightStore& store;
  std::string name;

  template <typename T, typename Fill>
  [[nodiscard]] std::span<const T> get(std::string_view what, Index count, const Fill& fill) const {
    const std::byte* const data =
        store.get(text("integer {} of {}", what, name), checked_multiply(count, sizeof(T)),
                  [&](std::byte* bytes) { fill(reinterpret_cast<T*>(bytes)); });
    return {reinterpret_cast<const T*>(data), static_cast<std::size_t>(count)};
  }
};

/// How large a panel is depends on its weights, so one pass plans the panels and a second writes
/// them. Nothing else is ever held twice.
IntegerFilter pack_direct(const Reader& reader, const Entries& entries, Crew& crew) {
  const FilterShape& shape = reader.shape();
  const Index count = panel_count(shape);
  const Index columns = reader.columns();
  const Index panels_bytes = count * Index{sizeof(IntegerPanel)};

  // The plan is the panels, the offsets and then the sums.
  const std::span plan = entries.get<std::byte>(
      "plan", panels_bytes + 2 * columns * Index{sizeof(std::int32_t)}, [&](std::byte* bytes) {
        auto* const panels = reinterpret_cast<IntegerPanel*>(bytes);
        auto* const offsets = reinterpret_cast<std::int32_t*>(bytes + panels_bytes);
        for_each_panel<std::uint32_t>(shape, crew, [&](Index panel, Span own, auto& words) {
          integer_kernels().integer_plan({.steps = reader.read_panel(own.first, own.count, words),
                                          .columns = own.count,
                                          .panel = panels + panel,
                                          .sums = offsets + columns + own.first,
                                          .offsets = offsets + own.first});
        });
        for (Index i = 1; i < count; ++i)
          panels[i].start = panels[i - 1].start + panels[i - 1].size;
      });

  const auto* const panels = reinterpret_cast<const IntegerPanel*>(plan.data());
  const auto* const offsets = reinterpret_cast<const std::int32_t*>(plan.data() + panels_bytes);
  const Index size = count > 0 ? panels[count - 1].start + panels[count - 1].size : 0;
  const std::span packed = entries.get<std::byte>("panels", size, [&](std::byte* bytes) {
    for_each_panel<std::uint32_t>(shape, crew, [&](Index panel, Span own, auto& words) {
      integer_kernels().integer_pack(
          {reader.read_panel(own.first, own.count, words), panels + panel, bytes});
    });
  });

  IntegerFilter filter{.shape = shape,
                       .panels = panels,
                       .data = packed.data(),
                       .offsets = {offsets, offsets + columns},
                       .sums = {offsets + columns, offsets + 2 * columns}};
  for (Index column = 0; column < columns; ++column) {
    const int zero_point = reader.zero_point(column);
    if (zero_point == 0) continue;
    filter.zero_points.resize(columns + integer_kernels().panel_width);
    filter.zero_points[column] = zero_point;
    filter.sums[column] =
        static_cast<std::int32_t>(filter.sums[column] - zero_point * reader.depth());
  }
  return filter;
}

IntegerFilter pack_depthwise(const Reader& reader, const Entries& entries) {
  const Index columns = reader.columns();
  const std::span pairs = entries.get<std::int16_t>(
      "taps", round_up(reader.depth(), 2) * columns, [&](std::int16_t* packed) {
        for (Index column = 0; column < columns; ++column) {
          reader.for_each_centred(column, [&](Index tap, int weight) {
            packed[(tap / 2 * columns + column) * 2 + tap % 2] = static_cast<std::int16_t>(weight);
          });
        }
      });

  IntegerFilter filter{.shape = reader.shape(),
                       .form = IntegerForm::Depthwise,
                       .data = std::as_bytes(pairs).data(),
                       .offsets = std::vector<std::int32_t>(columns)};
  for (Index column = 0; column < columns; ++column) {
    Index sum = 0;
    for (Index i = 2 * column; i < std::ssize(pairs); i += 2 * columns)
      sum += pairs[i] + pairs[i + 1];
    filter.sums.push_back(static_cast<std::int32_t>(sum));
  }
  return filter;
}

/// Whether no activations can take a sum beyond what Winograd's form recovers.
bool winograd_is_exact(const Reader& reader, const Entries& entries) {
  return entries.get<bool>("bound", 1, [&](bool* is_exact) {
    Index most = 0;
    for (Index column = 0; column < reader.columns(); ++column) {
      Index size = 0;
      reader.for_each_centred(column, [&](Index, int weight) { size += std::abs(weight); });
      most = std::max(most, size);
    }
    *is_exact = 255 * most < kernels::kIntegerWinogradLimit;
  })[0];
}

IntegerFilter pack_winograd(const Reader& reader, const Entries& entries, Crew& crew) {
  const FilterShape& shape = reader.shape();
  const Index width = integer_kernels().panel_width;
  const Index plane = shape.channels * width;

  const std::span planes = entries.get<std::int16_t>(
      "planes", panel_count(shape) * kIntegerWinogradPlanes * plane, [&](std::int16_t* packed) {
        for_each_panel<std::int16_t>(shape, crew, [&](Index panel, Span own, auto& taps) {
          taps.assign(reader.depth() * width, 0);
          for (Index n = 0; n < own.count; ++n) {
            reader.for_each_centred(
                own.first + n, [&, to = taps.data() + 2 * n](Index k, int weight) {
                  to[(k & ~1) * width + (k & 1)] = static_cast<std::int16_t>(weight);
                });
          }
          integer_kernels().integer_winograd_weights(
              {{taps.data(), plane},
               {packed + panel * kIntegerWinogradPlanes * plane, plane},
               plane});
        });
      });

  // The transform of the input subtracts its zero point.
  const std::vector<std::int32_t> zeros(shape.outputs);
  return {.shape = shape,
          .form = IntegerForm::Winograd,
          .data = std::as_bytes(planes).data(),
          .offsets = zeros,
          .sums = zeros};
}

}  // namespace

const kernels::IntegerTable& integer_kernels() { return *active_kernels().integer; }

IntegerFilter pack_integer_filter(const IntegerWeights& weights, bool wants_winograd,
                                  const std::string& name, WeightStore& store, Crew& crew) {
  const FilterShape& shape = weights.shape;
  if (const Index depth = checked_multiply(checked_product(shape.taps), shape.channels);
      depth > kernels::kMostSteps * kStepDepth)
    fail(ErrorCode::NotImplemented, "sums {} products for each output, but can sum at most 2^32.",
         depth);

  const Entries entries{store, text("{} in {}", name, shape.groups)};
  const Reader reader(weights);

  if (shape.channels == 1 && shape.outputs == 1 && shape.groups >= integer_kernels().panel_width)
    return pack_depthwise(reader, entries);
  if (wants_winograd && winograd_is_exact(reader, entries))
    return pack_winograd(reader, entries, crew);

  const Index count = groups_to_merge(shape);
  if (count == 1) return pack_direct(reader, entries, crew);
  std::vector<std::uint8_t> codes;
  const IntegerWeights merged = merge_groups(weights, count, codes);
  return pack_direct(Reader(merged), entries, crew);
}

}  // namespace redshank::compute
