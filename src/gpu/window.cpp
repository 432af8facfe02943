#include "gpu/window.h"

#include <bit>

#include "gpu/expressions.h"
#include "gpu/tuner.h"

namespace redshank::gpu {
namespace {

using compute::WindowAxis;

constexpr Index kMostPixels = 8;

std::array<WindowAxis, 3> innermost_first(const compute::Window& window) {
  return {window.width(), window.height(), window.depth()};
}

Launch start(std::string_view kernel, const Sliding& sliding) {
  const compute::Window& window = sliding.window;
  const Index row = sliding.input_stride * window.width().input;
  Launch launch{kernel};
  add_window(launch, innermost_first(window));
  launch.integer("channels", sliding.channels)
      .integers("x_steps", Extents{sliding.input_stride, row, row * window.height().input})
      .integer("x_stride", sliding.input_stride * window.input_pixels());
  return launch;
}

/// A choice is the pixels for a thread, and the threads in a group.
std::vector<Choice> candidates(const Context& context) {
  std::vector<Choice> all{{4, context.usual_threads()}};
  for (const Index pixels : {Index{1}, Index{2}, Index{4}, kMostPixels}) {
    for (const Index threads : {64, 256}) {
      if (threads <= context.limits().threads && all[0] != Choice{pixels, threads})
        all.push_back({pixels, threads});
    }
  }
  return all;
}

void slide(Context& context, const Sliding& sliding, std::string_view kind, Launch launch) {
  const compute::Window& window = sliding.window;
  const Index width = window.width().output;
  const Index pixels = sliding.images * window.output_pixels();
  launch.define("KIND", kind)
      .read4("x", sliding.input, are_fours(sliding.channels, sliding.input_stride))
      .integer("y_stride", sliding.output_stride);

  const auto run = [&](const Choice& choice, void* output) {
    Launch own = launch;
    own.define("PIXELS", choice[0])
        .write4("y", output, are_fours(sliding.channels, sliding.output_stride));
    context.run_items(std::move(own),
                      ceil_div(sliding.channels, 4) * ceil_div(width, choice[0]) * (pixels / width),
                      choice[1]);
  };
  run_tuned(context, {text("window {} pixels={} channels={} taps={} stride={}", kind,
                           std::bit_ceil<std::uint64_t>(pixels), sliding.channels, window.taps(),
                           window.width().stride),
                      candidates(context), run, sliding.output,
                      (pixels - 1) * sliding.output_stride + sliding.channels});
}

}  // namespace

void add_window(Launch& launch, std::span<const WindowAxis> axes) {
  const auto add = [&](const char* name, auto member) {
    Extents values;
    for (const WindowAxis& axis : axes) values.push_back(std::invoke(member, axis));
    launch.integers(name, values);
  };
  add("inputs", &WindowAxis::input);
  add("outputs", &WindowAxis::output);
  add("taps", &WindowAxis::taps);
  add("strides", &WindowAxis::stride);
  add("dilations", &WindowAxis::dilation);
  add("pads", &WindowAxis::pad_before);

  // Every position must fit too, even that of a pixel which is computed and then dropped.
  for (const WindowAxis& axis : axes) {
    to_word((axis.output + kMostPixels) * axis.stride + axis.taps * std::abs(axis.dilation) +
            std::abs(axis.pad_before));
  }
}

void convolve_depthwise(Context& context, const Sliding& sliding, const void* weights,
                        const kernels::Epilogue& epilogue) {
  Launch launch = start("window", sliding);
  add_epilogue(launch, epilogue, sliding.channels);
  launch.read4("weights", weights, are_fours(sliding.channels));
  slide(context, sliding, "WEIGHED", std::move(launch));
}

void pool(Context& context, const Sliding& sliding, compute::PoolKind kind, float power) {
  using enum compute::PoolKind;
  Extents ends;
  for (const WindowAxis& axis : innermost_first(sliding.window))
    ends.push_back(axis.input + axis.pad_after);

  Launch launch = start("window", sliding);
  launch.integers("ends", ends)
      .integer("counts_padding", kind == AverageWithPadding ? 1 : 0)
      .real("exponent", power);
  std::string_view name = "AVERAGE";
  if (kind == Max) name = "MAXIMUM";
  if (kind == Norm) name = "NORM";
  slide(context, sliding, name, std::move(launch));
}

void find_maxima(Context& context, const Sliding& sliding, bool column_major) {
  const auto [depth, height, width] = sliding.window.axes;
  Launch launch = start("places", sliding);
  launch.read("x", sliding.input)
      .write("places", sliding.output, Element::Int64)
      .integers("numbering", column_major ? Extents{depth.input * height.input, depth.input, 1}
                                          : Extents{1, width.input, width.input * height.input});
  context.run_items(std::move(launch),
                    sliding.images * sliding.window.output_pixels() * sliding.channels,
                    context.usual_threads());
}

}  // namespace redshank::gpu
