#include "gpu/weigh.h"

#include <algorithm>

#include "gpu/walk.h"

namespace redshank::gpu {
namespace {

std::string_view range_of(ElementType type) {
  switch (type) {
    case ElementType::UInt8: return "0, 255";
    case ElementType::Int16: return "-32768, 32767";
    case ElementType::UInt16: return "0, 65535";
    default: return "-0x7fffffff - 1, 0x7fffffff";
  }
}

}  // namespace

DeviceTaps::DeviceTaps(Context& context, Index taps, std::span<const std::int32_t> where,
                       std::span<const float> factors)
    : count(taps),
      positions(context.upload(std::as_bytes(where))),
      weights(context.upload(std::as_bytes(factors))) {}

void write_pixels(Launch& launch, const Tensor& out, const Storing& storing) {
  launch.sources.insert_at(0, "pixels");
  launch.write("y", out.data(), element_of(out.type()));
  launch.real("scale", storing.scale)
      .real("offset", storing.offset)
      .integer("ties_up", storing.ties_up ? 1 : 0);
  if (out.type() == ElementType::Float32) {
    launch.define("STORED(x)", "((x) * scale + offset)");
  } else {
    launch.define("STORED(x)", text("to_pixel((x) * scale + offset, {}, ties_up != 0)",
                                    range_of(storing.wraps ? ElementType::Int32 : out.type())));
  }
}

void weigh_axis(Context& context, const Tensor& in, const Tensor& out, std::size_t axis,
                const DeviceTaps& taps, const Storing& storing, std::span<const float> outside) {
  std::array<float, 4> values{};
  std::ranges::copy(outside, values.begin());

  Launch launch{"weigh"};
  write_pixels(launch, out, storing);
  launch.read("x", in.data(), element_of(in.type()))
      .read("positions", taps.positions.get(), Element::Int32)
      .read("weights", taps.weights.get())
      .integer("taps", taps.count)
      .integer("outputs", out.shape()[axis])
      .integer("apart", in.strides()[axis])
      .reals("outside", values);

  const std::size_t rank = out.shape().size();
  Extents starts(in.strides());
  starts[axis] = 0;
  Walk(Extents(out.shape()), {Extents(out.strides()), starts, Walk::counter(rank, axis),
                              outside.empty() ? Extents(rank, 0) : Walk::counter(rank, rank - 1)})
      .run(context, std::move(launch));
}

}  // namespace redshank::gpu
