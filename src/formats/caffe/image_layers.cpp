// Layers that slide a window over an image.

#include "formats/caffe/layer.h"

namespace redshank::formats::caffe {
namespace {

/// A setting that is given once, for each axis, or as PREFIX_h and PREFIX_w.
Integers per_axis(const Field& settings, std::string_view name, const std::string& prefix,
                  Index axes, std::optional<Index> fallback) {
  Integers values = settings.integers(name);
  if (settings.has(prefix + "_h") || settings.has(prefix + "_w")) {
    if (!values.empty())
      fail(ErrorCode::InvalidGraph, "has both '{}' and '{}_h' or '{}_w'.", name, prefix, prefix);
    values = {settings.integer(prefix + "_h", 0), settings.integer(prefix + "_w", 0)};
  }
  if (values.empty()) values = {fallback ? *fallback : settings.integer(name)};
  if (values.size() == 1) values.resize(axes, Index{values[0]});
  if (std::ssize(values) != axes) {
    fail(ErrorCode::InvalidGraph, "has {} values of '{}' for {} spatial axes.", values.size(), name,
         axes);
  }
  return values;
}

Window read_window(const Field& settings, Term x) {
  x.require_rank(3, 5);
  const Index axes = x.rank() - 2;
  Window window{per_axis(settings, "kernel_size", "kernel", axes, std::nullopt),
                per_axis(settings, "stride", "stride", axes, 1),
                per_axis(settings, "pad", "pad", axes, 0)};
  if (settings.has("dilation"))
    window.dilations = per_axis(settings, "dilation", "dilation", axes, 1);
  return window;
}

/// Each bottom gives a top, by the same weights.
template <bool kTransposed>
Terms convolve(const Layer& layer) {
  const Field& settings = layer.settings;
  const Term first = layer.bottoms[0];
  if (first.axis(settings.integer("axis", 1)) != 1)
    fail(ErrorCode::NotImplemented, "has its channels on another axis than 1.");

  const Window window = read_window(settings, first);
  const Index inputs = first.size(1);
  const Index outputs = settings.integer("num_output");
  const Index groups = settings.integer("group", 1);
  if (groups < 1 || inputs % groups != 0 || outputs % groups != 0) {
    fail(ErrorCode::InvalidGraph, "cannot make {} groups of {} inputs and {} outputs.", groups,
         inputs, outputs);
  }

  Integers shape =
      kTransposed ? Integers{inputs, outputs / groups} : Integers{outputs, inputs / groups};
  shape.insert(shape.end(), window.taps.begin(), window.taps.end());
  const Terms weights{layer.blob(0, shape),
                      settings.flag("bias_term", true) ? layer.blob(1, {outputs}) : Term()};
  Attributes attributes = window.attributes();
  attributes.set("group", groups);

  Terms tops = layer.bottoms;
  for (Term& x : tops) x = x.apply(kTransposed ? "ConvTranspose" : "Conv", weights, attributes);
  return tops;
}

std::string read_pool(const Field& settings) {
  return choose("pool", settings.word("pool", "MAX"), {"MAX 0", "AVE 1"}) == 0 ? "MaxPool"
                                                                               : "AveragePool";
}

Terms pooling(const Layer& layer) {
  const Field& settings = layer.settings;
  const Term x = layer.bottoms[0];
  if (layer.tops > 1) fail(ErrorCode::NotImplemented, "gives the places of its maxima.");
  if (settings.flag("global_pooling")) return {x.apply("Global" + read_pool(settings))};

  // Forks have their own words for rounding down.
  const bool rounds_up =
      choose("round_mode", settings.word("round_mode", "CEIL"), {"CEIL 0", "FLOOR 1"}) == 0 &&
      settings.flag("ceil_mode", true) && !settings.flag("torch_pooling");
  return {pool(x, read_pool(settings), read_window(settings, x), rounds_up, true)};
}

Terms pyramid_pooling(const Layer& layer) {
  const Term x = layer.bottoms[0];
  x.require_rank(4, 4);
  const Index height = layer.settings.integer("pyramid_height");
  if (height < 1 || height > 16)
    fail(ErrorCode::InvalidGraph, "has {} levels, but needs from 1 to 16.", height);
  if (height == 1) return {x.apply("Global" + read_pool(layer.settings))};

  Terms levels;
  for (Index bins = 1; bins < Index{1} << height; bins *= 2) {
    Window window;
    for (const Index size : {x.size(2), x.size(3)}) {
      window.taps.push_back(ceil_div(size, bins));
      window.pads.push_back((window.taps.back() * bins - size + 1) / 2);
    }
    window.strides = window.taps;
    levels.push_back(pool(x, read_pool(layer.settings), window, true, true).apply("Flatten"));
  }
  return {concat(levels, 1)};
}

Terms local_response_norm(const Layer& layer) {
  const Field& settings = layer.settings;
  const Term x = layer.bottoms[0];
  const Index size = settings.integer("local_size", 5);
  const float alpha = settings.real("alpha", 1);
  const float beta = settings.real("beta", 0.75);
  if (size % 2 != 1) fail(ErrorCode::InvalidGraph, "needs an odd local_size, not {}.", size);

  if (choose("norm_region", settings.word("norm_region", "0"),
             {"ACROSS_CHANNELS 0", "WITHIN_CHANNEL 1"}) == 0) {
    return {x.apply(
        "LRN", {},
        {{"size", size}, {"alpha", alpha}, {"beta", beta}, {"bias", settings.real("k", 1)}})};
  }
  const Term mean =
      pool(x * x, "AveragePool", {{size, size}, {1, 1}, {size / 2, size / 2}}, false, true);
  return {x * (mean * alpha + 1).apply("Pow", {x.like(-beta)})};
}

constexpr std::string_view kConvolution =
    "convolution_param axis bias_term dilation force_nd_im2col group kernel_h kernel_size kernel_w "
    "num_output pad pad_h pad_w stride stride_h stride_w";

constexpr LayerType kLayers[] = {
    {"Convolution ConvolutionDepthwise DepthwiseConvolution", convolve<false>, kConvolution, 1,
     kAnyNumber},
    {"Deconvolution", convolve<true>, kConvolution, 1, kAnyNumber},
    {"LRN", local_response_norm, "lrn_param alpha beta k local_size norm_region"},
    {"Pooling", pooling,
     "pooling_param ceil_mode global_pooling kernel_h kernel_size kernel_w pad pad_h pad_w pool "
     "round_mode stride stride_h stride_w torch_pooling"},
    {"SPP", pyramid_pooling, "spp_param pool pyramid_height"},
};

}  // namespace

std::span<const LayerType> image_layers() { return kLayers; }

}  // namespace redshank::formats::caffe
