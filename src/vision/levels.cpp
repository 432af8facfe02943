// Functions of one image, pixel by pixel.

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/quantize.h"
#include "value/tensor.h"
#include "vision/offload.h"
#include "vision/pieces.h"

namespace redshank::vision {
namespace {

template <typename In, typename Out>
void look_up(Call& call, const Image& in, const Out* table, Index columns, const Image& out) {
  const Index channels = in.channels;
  const Out* const entry_of_zero = table - std::numeric_limits<In>::min() * columns;
  for_pieces(call, {in, out}, [&](Piece piece) {
    const In* const from = piece.in<In>(in);
    Out* const to = piece.in<Out>(out);
    const Index count = piece.count * channels;
    if constexpr (sizeof(In) == 1 && sizeof(Out) == 1) {
      if (columns == 1) return active_kernels().quantize->look_up_codes({table, from, to, count});
    }
    for (Index column = 0, step = columns; column < step; ++column) {
      const Out* const entries = entry_of_zero + column;
      for (Index i = column; i < count; i += step) to[i] = entries[from[i] * step];
    }
  });
}

}  // namespace

Tensor convert_to(const Tensor& image, ElementType type, const Conversion& conversion,
                  const Tensor& out) {
  constexpr TypeSet kTypes{kPixels, ElementType::Int32};
  Call call("convert_to", Runs::Anywhere);
  const Image in = call.input(image, kTypes);
  call.require_type(type, kTypes, "the result's type");

  const Image result = call.output(out, in.with_type(type), InPlace::Yes);
  if (Offload* const device = call.device()) {
    device->convert(in, conversion, result);
    return call.finish();
  }
  for_pieces(call, {in, result}, [&](Piece piece) {
    image_kernels().convert_pixels({piece.in(in), in.depth(), piece.in(result), result.depth(),
                                    piece.count * in.channels, static_cast<float>(conversion.scale),
                                    static_cast<float>(conversion.offset),
                                    conversion.overflow == Overflow::Wrap});
  });
  return call.finish();
}

Tensor lut(const Tensor& image, const Tensor& table, const Tensor& out) {
  constexpr TypeSet kIndexTypes{ElementType::UInt8, ElementType::Int16};
  Call call("lut", Runs::Anywhere);
  const Image in = call.input(image, kIndexTypes);
  call.require(table.is_tensor(), "the table is missing.");
  call.require_type(table.type(), {kPixels, ElementType::Int32}, "the table");

  const Index size = Index{1} << (8 * in.element_bytes());
  const Tensor entries = table.shape().size() == 2
                             ? call.numbers(table, {size, in.channels}, "the table", table.type())
                             : call.numbers(table, {size}, "the table", table.type());
  const Image result = call.output(out, in.with_type(table.type()), InPlace::Yes);
  if (Offload* const device = call.device()) {
    const Index columns = entries.size() / size;
    device->look_up(as_tensor(in),
                    view_of(entries, {{size, in.channels}, {columns, columns > 1 ? 1 : 0}}),
                    as_tensor(result));
    return call.finish();
  }
  visit_type<kIndexTypes>(in.type, [&]<typename In>(std::type_identity<In>) {
    visit_unsigned(result.element_bytes(), [&]<typename Out>(std::type_identity<Out>) {
      look_up<In>(call, in, static_cast<const Out*>(entries.data()), entries.size() / size, result);
    });
  });
  return call.finish();
}

Tensor threshold(const Tensor& image, double level, double value, Threshold kind,
                 const Tensor& out) {
  Call call("threshold", Runs::Anywhere);
  const Image in = call.input(image);
  call.require(!std::isnan(level), "the level is NaN.");

  if (in.type != ElementType::Float32) level = std::floor(level);
  const auto held = [&](double number) {
    return static_cast<float>(from_pixel(to_pixel(number, in.type), in.type).values[0]);
  };
  const float limit = held(level);

  kernels::ThresholdPixels::Outcome above;
  kernels::ThresholdPixels::Outcome below;
  switch (kind) {
    case Threshold::Binary: above.value = held(value); break;
    case Threshold::BinaryInverse: below.value = held(value); break;
    case Threshold::Truncate: above.value = limit; [[fallthrough]];
    case Threshold::ToZeroInverse: below.keeps = true; break;
    case Threshold::ToZero: above.keeps = true; break;
  }
  if (in.type != ElementType::Float32 && level < limit) below = above;

  const Image result = call.output(out, in, InPlace::Yes);
  if (Offload* const device = call.device()) {
    device->threshold({.threshold = limit, .above = above, .below = below}, in, result);
    return call.finish();
  }
  for_pieces(call, {in, result}, [&](Piece piece) {
    image_kernels().threshold_pixels({in.depth(), piece.in(in), piece.in(result),
                                      piece.count * in.channels, limit, above, below});
  });
  return call.finish();
}

Tensor in_range(const Tensor& image, Scalar low, Scalar high, const Tensor& out) {
  Call call("in_range", Runs::Anywhere);
  const Image in = call.input(image, ElementType::UInt8);
  call.require_channels(low, in.channels, "the lower bound");
  call.require_channels(high, in.channels, "the upper bound");

  kernels::BoundPixels bounds{.channels = in.channels};
  for (Index c = 0; c < in.channels; ++c) {
    const double least = std::max(std::ceil(low.values[c]), 0.0);
    const double greatest = std::min(std::floor(high.values[c]), 255.0);
    const bool admits_any = least <= greatest;
    bounds.low[c] = static_cast<std::uint8_t>(admits_any ? least : 1);
    bounds.high[c] = static_cast<std::uint8_t>(admits_any ? greatest : 0);
  }

  const Image result = call.output(out, in.with_channels(1), InPlace::Yes);
  if (Offload* const device = call.device()) {
    device->bound(bounds, in, result);
    return call.finish();
  }
  for_pieces(call, {in, result}, [&](Piece piece) {
    kernels::BoundPixels task = bounds;
    task.in = piece.in<std::uint8_t>(in);
    task.out = piece.in<std::uint8_t>(result);
    task.count = piece.count;
    image_kernels().bound_pixels(task);
  });
  return call.finish();
}

}  // namespace redshank::vision
