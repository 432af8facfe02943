// Layers that rearrange elements.

#include <algorithm>

#include "formats/caffe/layer.h"

namespace redshank::formats::caffe {
namespace {

Terms join(const Layer& layer) {
  return {concat(layer.bottoms,
                 layer.settings.integer("concat_dim", layer.settings.integer("axis", 1)))};
}

Terms slice(const Layer& layer) {
  const Term x = layer.bottoms[0];
  const Index axis = layer.settings.integer("slice_dim", layer.settings.integer("axis", 1));
  Integers ends = layer.settings.integers("slice_point");
  if (ends.empty()) return split_evenly(x, axis, layer.tops);
  ends.push_back(kEnd);
  if (std::ssize(ends) != layer.tops)
    fail(ErrorCode::InvalidGraph, "needs one slice_point fewer than its tops.");

  Terms parts;
  for (Index start = 0; const Index end : ends) {
    if (end <= start || below(x.dim(axis), start + 1))
      fail(ErrorCode::InvalidGraph, "needs its slice points to rise, and to lie within {}.",
           to_string(x.shape()));
    parts.push_back(x.slice(axis, std::exchange(start, end), end));
  }
  return parts;
}

/// Replaces the axes [first, last) by `sizes`, in which 0 and -1 are as for Term::reshape().
Term reshape_axes(Term x, Index first, Index last, const Integers& sizes) {
  if (first < 0 || first > last || last > x.rank())
    fail(ErrorCode::InvalidGraph, "names axes that {} does not have.", to_string(x.shape()));
  Integers leading(first, 0);
  leading.insert(leading.end(), sizes.begin(), sizes.end());
  return x.apply("Reshape", {concat({x.list(leading), x.sizes(last)}, 0)});
}

Terms reshape(const Layer& layer) {
  const Term x = layer.bottoms[0];
  const Index axis = layer.settings.integer("axis", 0);
  const Index first = axis < 0 ? x.rank() + axis + 1 : axis;
  const Index count = layer.settings.integer("num_axes", -1);
  return {reshape_axes(x, first, count == -1 ? x.rank() : first + count,
                       layer.settings.message("shape").integers("dim"))};
}

Terms flatten(const Layer& layer) {
  const Term x = layer.bottoms[0];
  return {reshape_axes(x, x.axis(layer.settings.integer("axis", 1)),
                       x.axis(layer.settings.integer("end_axis", -1)) + 1, {-1})};
}

Terms crop(const Layer& layer) {
  const Term x = layer.bottoms[0];
  const Term pattern = layer.bottoms[1];
  pattern.require_rank(x.rank(), x.rank());
  const Integers axes = axes_between(x.axis(layer.settings.integer("axis", 2)), x.rank());
  Integers offsets = layer.settings.integers("offset");
  if (offsets.size() <= 1) offsets.resize(axes.size(), offsets.empty() ? 0 : Index{offsets[0]});
  return {cropped(x, axes, offsets, pattern.sizes(axes[0]))};
}

Terms tile(const Layer& layer) {
  const Term x = layer.bottoms[0];
  Integers counts(x.rank(), 1);
  counts[x.axis(layer.settings.integer("axis", 1))] = layer.settings.integer("tiles");
  return {x.apply("Tile", {x.list(counts)})};
}

/// The axes that are not named come last.
Terms permute(const Layer& layer) {
  Integers order = layer.settings.integers("order");
  for (Index axis = 0; axis < layer.bottoms[0].rank(); ++axis) {
    if (std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  return {layer.bottoms[0].transpose(order)};
}

Terms shuffle_channels(const Layer& layer) {
  const Term x = layer.bottoms[0];
  x.require_rank(4, 4);
  const Term grouped = reshape_axes(x, 1, 2, {layer.settings.integer("group", 1), -1});
  return {grouped.transpose({0, 2, 1, 3, 4}).reshape(x.sizes(0))};
}

/// Darknet's, which YOLOv2 was trained with. It takes the blocks from its input as if that had
/// fewer channels and more pixels, and then gives the result the shape that one would expect.
Terms reorg(const Layer& layer) {
  const Term x = layer.bottoms[0];
  x.require_rank(4, 4);
  const Index stride = layer.settings.integer("stride", 2);
  const Attributes blocks{{"blocksize", stride}};
  if (layer.settings.flag("reverse")) return {x.apply("DepthToSpace", {}, blocks)};

  const Term shape = x.apply("SpaceToDepth", {}, blocks).sizes(0);
  const Term misread = x.apply("DepthToSpace", {}, blocks).sizes(0);
  return {x.reshape(misread).apply("SpaceToDepth", {}, blocks).reshape(shape)};
}

/// In most forks `scale` is the factor. Where there is a `stride`, it multiplies the values
/// instead.
Terms repeat_pixels(const Layer& layer) {
  const Field& settings = layer.settings;
  if (layer.bottoms.size() > 1) fail(ErrorCode::NotImplemented, "undoes a pooling.");
  if (!settings.has("stride")) return {upsample(layer.bottoms[0], settings.integer("scale", 1))};
  return {upsample(layer.bottoms[0], settings.integer("stride")) * settings.real("scale", 1)};
}

Terms reindex(const Layer& layer) {
  return {layer.bottoms[0].gather(0, layer.bottoms[1].cast(ElementType::Int64))};
}

Terms parameter(const Layer& layer) {
  return {layer.blob(0, layer.settings.message("shape").integers("dim"))};
}

constexpr LayerType kLayers[] = {
    {"BatchReindex", reindex, "", 2},
    {"Concat", join, "concat_param axis concat_dim", 1, kAnyNumber},
    {"Crop", crop, "crop_param axis offset", 2},
    {"Flatten", flatten, "flatten_param axis end_axis"},
    {"Parameter", parameter, "parameter_param shape", 0},
    {"Permute", permute, "permute_param order"},
    {"Reorg", reorg, "reorg_param reverse stride"},
    {"Reshape", reshape, "reshape_param axis num_axes shape"},
    {"ShuffleChannel", shuffle_channels, "shuffle_channel_param group"},
    {"Slice", slice, "slice_param axis slice_dim slice_point"},
    {"Split", [](const Layer& layer) { return Terms(layer.tops, layer.bottoms[0]); }},
    {"Tile", tile, "tile_param axis tiles"},
    {"Upsample", repeat_pixels, "upsample_param scale stride", 1, 2},
};

}  // namespace

std::span<const LayerType> movement_layers() { return kLayers; }

}  // namespace redshank::formats::caffe
