// Operations on images, which ONNX has only for channels that come first.

#include <algorithm>

#include "formats/tensorflow/operation.h"

namespace redshank::formats::tensorflow {
namespace {

using enum ElementType;

/// An operation's data format.
class Format {
 public:
  explicit Format(const NodeDef& node) : node_(node) {
    const std::string_view name =
        node.word("data_format", node.op.ends_with("3D") ? "NDHWC" : "NHWC");
    const bool is_last = choose("data_format", name, {"NHWC NDHWC", "NCHW NCDHW"}) == 0;
    rank_ = std::ssize(name);
    order_ = axes_between(0, rank_);
    if (is_last) std::rotate(order_.begin() + 1, order_.end() - 1, order_.end());
  }

  [[nodiscard]] Index axes() const { return rank_ - 2; }
  [[nodiscard]] Term to_onnx(Term x) const { return x.transpose(order_); }
  [[nodiscard]] Term from_onnx(Term y) const { return y.transpose(inverse_of(order_)); }

  /// The spatial part of a list with `each` entries for each axis. The others must be `neutral`.
  [[nodiscard]] Integers spatial(Integers all, std::string_view name, Index neutral = 1,
                                 Index each = 1) const {
    if (all.empty()) all.resize(rank_ * each, neutral);
    if (std::ssize(all) != rank_ * each)
      fail(ErrorCode::InvalidGraph, "has {} {}, but needs {}.", all.size(), name, rank_ * each);

    Integers sorted;
    for (const Index axis : order_)
      sorted.insert(sorted.end(), all.begin() + axis * each, all.begin() + (axis + 1) * each);
    if (std::count(sorted.begin(), sorted.begin() + 2 * each, neutral) != 2 * each)
      fail(ErrorCode::NotImplemented, "has {} across its batch or its channels.", name);
    return {sorted.begin() + 2 * each, sorted.end()};
  }
  [[nodiscard]] Integers spatial(std::string_view attribute) const {
    return spatial(node_.integers(attribute), attribute);
  }

  [[nodiscard]] Term spatial(Term shape) const {
    return shape.gather(0, shape.list(order_)).slice(0, 2, kEnd);
  }

  /// Those before each axis, and then those after.
  [[nodiscard]] Integers explicit_pads() const {
    const Integers pairs = spatial(node_.integers("explicit_paddings"), "paddings", 0, 2);
    Integers pads(pairs.size());
    for (Index i = 0; i < std::ssize(pairs); ++i) pads[i % 2 * axes() + i / 2] = pairs[i];
    return pads;
  }

 private:
  const NodeDef& node_;
  Index rank_;
  Integers order_;
};

bool pads_to_same(const NodeDef& node) {
  return choose("padding", node.word("padding"), {"SAME", "VALID EXPLICIT"}) == 0;
}

Dim reach_of(const Window& window, Index axis) {
  return (Dim(window.taps[axis]) - 1) * (window.dilations.empty() ? 1 : window.dilations[axis]) + 1;
}

/// SAME becomes numbers wherever those do not depend on a free size, as more runtimes take them.
Attributes window_attributes(const NodeDef& node, const Format& format, Term x,
                             const Window& window) {
  Attributes attributes = window.attributes();
  Integers pads = format.explicit_pads();
  for (Index axis = 0; pads_to_same(node) && axis < format.axes(); ++axis) {
    const Dim size = x.dim(axis + 2);
    const Index stride = window.strides[axis];
    const Dim reach = reach_of(window, axis);
    const Dim total = reach == 1 ? 0 : max(floor_div(size - 1, stride) * stride + reach - size, 0);
    if (!total.is_number()) {
      attributes.erase("pads");
      attributes.set("auto_pad", "SAME_UPPER");
      return attributes;
    }
    pads[axis] = total.number() / 2;
    pads[axis + format.axes()] = total.number() - pads[axis];
  }
  attributes.set("pads", pads);
  return attributes;
}

/// A convolution whose filter is in ONNX's order: outputs, inputs, then taps.
struct Convolution {
  explicit Convolution(const Operation& operation)
      : format(operation.node), filter(operation.input(1)) {
    const Index axes = format.axes();
    filter.require_rank(axes + 2, axes + 2);
    for (Index axis = 0; axis < axes; ++axis) window.taps.push_back(filter.size(axis));
    window.strides = format.spatial("strides");
    window.dilations = format.spatial("dilations");

    if (operation.node.op == "DepthwiseConv2dNative") {
      groups = filter.size(axes);
      filter = filter.reshape(Integers{0, 0, 1, -1});
    }
    Integers order = axes_between(0, axes);
    order.insert(order.begin(), {axes + 1, axes});
    filter = filter.transpose(order);
  }

  [[nodiscard]] Term apply(Term x, Attributes attributes) const {
    // Any other convolution is grouped if its filter has fewer channels than its image.
    const bool is_grouped = groups == 1 && x.dim(1).is_number();
    attributes.set("group", is_grouped ? floor_div(x.dim(1), filter.size(1)).number() : groups);
    return format.from_onnx(x.apply("Conv", {filter}, std::move(attributes)));
  }

  Format format;
  Term filter;
  Window window{};
  Index groups = 1;
};

Terms convolve(const Operation& operation) {
  const Convolution convolution(operation);
  const Term x = convolution.format.to_onnx(operation.input(0));
  return {convolution.apply(
      x, window_attributes(operation.node, convolution.format, x, convolution.window))};
}

/// Whether they are numbers, and none is negative.
bool are_plain(Term pads) {
  return pads.is_constant() &&
         std::ranges::all_of(pads.integers(), [](Index pad) { return pad >= 0; });
}

/// Pads the spatial axes, or crops them if negative, by those before each axis and those after.
Term pad_image(Term x, Term before, Term after) {
  const Term none = x.list({0, 0});
  return x.apply("Pad", {concat({none, before, none, after}, 0)});
}

/// A transposed convolution. Its first input is the shape of its result.
Terms spread(const Operation& operation) {
  const Convolution convolution(operation);
  const Format& format = convolution.format;
  const Window& window = convolution.window;
  const Term x = format.to_onnx(operation.input(2));
  Attributes attributes = window.attributes();
  attributes.erase("pads");
  const Term whole = x.apply("ConvTranspose", {convolution.filter}, attributes);

  const Term excess = whole.sizes(2) - format.spatial(operation.input(0).cast(Int64));
  const Term before = pads_to_same(operation.node)
                          ? excess.apply("Max", {excess.like(0)}) / 2
                          : x.list(format.explicit_pads()).slice(0, 0, format.axes());
  const Term pads = concat({before, excess - before}, 0);
  if (!are_plain(pads)) return {format.from_onnx(pad_image(whole, before * -1, before - excess))};
  attributes.set("pads", pads.integers());
  return {format.from_onnx(x.apply("ConvTranspose", {convolution.filter}, attributes))};
}

Terms pooling(const Operation& operation) {
  const NodeDef& node = operation.node;
  const Format format(node);
  const auto setting = [&](std::size_t i, std::string_view name) {
    return node.op == "MaxPoolV2" ? format.spatial(operation.input(i).integers(), name)
                                  : format.spatial(name);
  };
  const Term x = format.to_onnx(operation.input(0));
  const Attributes attributes =
      window_attributes(node, format, x, {setting(1, "ksize"), setting(2, "strides"), {}});
  return {format.from_onnx(
      x.apply(node.op.starts_with("Max") ? "MaxPool" : "AveragePool", {}, attributes))};
}

/// A graph that was frozen while training normalises by its batch, and so does this.
Terms fused_batch_norm(const Operation& operation) {
  const Format format(operation.node);
  const Term x = format.to_onnx(operation.input(0));
  const float epsilon = operation.node.real("epsilon", 1e-4F);
  const auto vector = [&](std::size_t i) { return operation.input(i).cast(x.type()); };
  if (!operation.node.flag("is_training", true))
    return {
        format.from_onnx(x.apply("BatchNormalization", {vector(1), vector(2), vector(3), vector(4)},
                                 {{"epsilon", epsilon}}))};
  return {format.from_onnx(standardize(x, batch_axes(x), epsilon) * aligned(vector(1), x, 1) +
                           aligned(vector(2), x, 1))};
}

Terms global_batch_norm(const Operation& operation) {
  const Format format(operation.node);
  const Term gamma = operation.input(4);
  const Term gain = operation.node.flag("scale_after_normalization")
                        ? gamma
                        : gamma.like(1).apply("Expand", {gamma.sizes(0)});
  return {format.from_onnx(
      format.to_onnx(operation.input(0))
          .apply("BatchNormalization",
                 {gain, operation.input(3), operation.input(1), operation.input(2)},
                 {{"epsilon", operation.node.real("variance_epsilon", 0)}}))};
}

/// ONNX's alpha is for the mean of the squares, and TensorFlow's for their sum.
Terms local_response_norm(const Operation& operation) {
  const NodeDef& node = operation.node;
  const Format format(node);
  const Index size = 2 * node.integer("depth_radius", 5) + 1;
  return {format.from_onnx(format.to_onnx(operation.input(0))
                               .apply("LRN", {},
                                      {{"size", size},
                                       {"alpha", node.real("alpha", 1) * static_cast<float>(size)},
                                       {"beta", node.real("beta", 0.5)},
                                       {"bias", node.real("bias", 1)}}))};
}

Terms resize_image(const Operation& operation) {
  const NodeDef& node = operation.node;
  const bool is_centred = node.flag("half_pixel_centers");
  const bool aligns_corners = node.flag("align_corners");
  std::string coordinates = is_centred ? "half_pixel" : "asymmetric";
  if (aligns_corners) coordinates = "align_corners";
  Attributes attributes{{"coordinate_transformation_mode", coordinates}};

  const Format format(node);
  Term x = format.to_onnx(operation.input(0));
  if (node.op == "ResizeNearestNeighbor") {
    attributes.set("nearest_mode", is_centred || aligns_corners ? "round_prefer_ceil" : "floor");
  } else {
    x = x.cast(Float32);
    attributes.set("mode", node.op == "ResizeBilinear" ? "linear" : "cubic");
  }
  if (node.op == "ResizeBicubic" && is_centred) {
    attributes.set("cubic_coeff_a", -0.5F);
    attributes.set("exclude_outside", Index{1});
  }
  if (node.op != "ResizeBicubic")
    return {format.from_onnx(resize(x, operation.input(1), attributes))};

  // ONNX Runtime would move the transpositions through it, and then refuse what it had made.
  const Term planes = x.reshape(concat({x.list({-1, 1}), x.sizes(2)}, 0));
  const Term y = resize(planes, operation.input(1), attributes);
  return {format.from_onnx(y.reshape(concat({x.sizes(0, 2), y.sizes(2)}, 0)))};
}

Terms move_blocks(const Operation& operation) {
  const Format format(operation.node);
  return {format.from_onnx(format.to_onnx(operation.input(0))
                               .apply(std::string(operation.node.op), {},
                                      {{"blocksize", operation.node.integer("block_size")}}))};
}

/// The order that takes (batch, place, offset, place, offset, ..., rest) to (offsets, batch,
/// places, rest).
Integers offsets_first(Index axes, Index rank) {
  Integers order;
  for (Index axis = 0; axis < axes; ++axis) order.push_back(2 * axis + 2);
  order.push_back(0);
  for (Index axis = 0; axis < axes; ++axis) order.push_back(2 * axis + 1);
  for (Index axis = 2 * axes + 1; axis < rank + axes; ++axis) order.push_back(axis);
  return order;
}

/// A matrix of paddings for the axes that have blocks, as one for all the axes of `x`.
Term for_every_axis(Term paddings, Term x) {
  return paddings.cast(Int64).apply("Pad", {x.list({1, 0, x.rank() - 1 - paddings.size(0), 0})});
}

Terms space_to_batch(const Operation& operation) {
  const Integers blocks = operation.input(1).integers();
  const Index axes = std::ssize(blocks);
  const Term x = pad(operation.input(0), for_every_axis(operation.input(2), operation.input(0)));
  const Term places = x.sizes(1, axes + 1) / x.list(blocks);
  const Term pairs =
      concat({places.unsqueeze({1}), x.list(blocks).unsqueeze({1})}, 1).reshape(Integers{-1});

  const Term moved = x.reshape(concat({x.sizes(0, 1), pairs, x.sizes(axes + 1)}, 0))
                         .transpose(offsets_first(axes, x.rank()));
  return {moved.reshape(concat({x.list({-1}), places, x.sizes(axes + 1)}, 0))};
}

/// TensorFlow dilates a convolution by moving blocks into the batch and back. This undoes that, if
/// it is what `to_space` ends.
Term as_dilated(const Operation& to_space) {
  const Operation middle = to_space.producer(0);
  if (!is_among(middle.node.op, "Conv2D Conv3D DepthwiseConv2dNative") ||
      middle.node.word("padding") != "VALID" || middle.node.word("data_format").starts_with("NC"))
    return {};
  const Operation to_batch = middle.producer(0);
  const Integers blocks = to_space.input(1).integers();
  Convolution convolution(middle);
  const Integers ones(blocks.size(), 1);
  if (to_batch.node.op != "SpaceToBatchND" || to_batch.input(1).integers() != blocks ||
      convolution.window.strides != ones || convolution.window.dilations != ones)
    return {};

  convolution.window.dilations = blocks;
  Attributes attributes = convolution.window.attributes();
  attributes.erase("pads");
  Term x = convolution.format.to_onnx(to_batch.input(0));
  const Term sides =
      (to_batch.input(2).cast(Int64) - to_space.input(2).cast(Int64)).transpose({1, 0});
  if (are_plain(sides)) {
    attributes.set("pads", sides.integers());
  } else {
    x = pad_image(x, sides.pick(0, 0), sides.pick(0, 1));
  }
  return convolution.apply(x, attributes);
}

Terms batch_to_space(const Operation& operation) {
  const Term x = operation.input(0);
  const Term blocks = operation.input(1).cast(Int64);
  const Index axes = std::ssize(blocks.integers());
  if (const Term dilated = as_dilated(operation)) return {dilated};

  const Term batch = x.sizes(0, 1) / x.list({checked_product(blocks.integers())});
  const Term moved = x.reshape(concat({blocks, batch, x.sizes(1)}, 0))
                         .transpose(inverse_of(offsets_first(axes, x.rank())));
  const Term whole =
      moved.reshape(concat({batch, x.sizes(1, axes + 1) * blocks, x.sizes(axes + 1)}, 0));
  return {pad(whole, for_every_axis(operation.input(2), x) * -1)};
}

constexpr OperationType kOperations[] = {
    {"AvgPool AvgPool3D MaxPool MaxPool3D MaxPoolV2", pooling},
    {"BatchNormWithGlobalNormalization", global_batch_norm},
    {"BatchToSpaceND", batch_to_space},
    {"Conv2D Conv3D DepthwiseConv2dNative", convolve},
    {"Conv2DBackpropInput", spread},
    {"DepthToSpace SpaceToDepth", move_blocks},
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", fused_batch_norm},
    {"LRN", local_response_norm},
    {"ResizeBicubic ResizeBilinear ResizeNearestNeighbor", resize_image},
    {"SpaceToBatchND", space_to_batch},
};

}  // namespace

std::span<const OperationType> image_operations() { return kOperations; }

}  // namespace redshank::formats::tensorflow
