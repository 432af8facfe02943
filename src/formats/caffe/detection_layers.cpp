// The layers that SSD and Faster R-CNN add. A box is its left, top, right and bottom, on the last
// axis.

#include <algorithm>
#include <cmath>

#include "formats/caffe/layer.h"

namespace redshank::formats::caffe {
namespace {

using enum ElementType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Real layers have about a dozen boxes at each pixel.
constexpr std::size_t kMostShapes = 1024;

/// The width and the height of an image.
Term plane_of(Term image) {
  image.require_rank(4, 4);
  return image.sizes(2).slice(0, -1, -kEnd, -1).cast(Float32);
}

Term twice(Term pairs) { return concat({pairs, pairs}, -1); }

/// Each of `shapes`, which are boxes, at (x + offset, y + offset) * step for every pixel of `map`.
Term boxes_on_grid(Term map, const Floats& shapes, double offset, Term step) {
  const auto along = [&](Index axis, const Floats& sides) {
    const Term places = count_to(map.sizes(0).pick(0, axis)).cast(Float32) + offset;
    return places.unsqueeze(axes_between(1, 6 - axis)) * map.owner().floats(sides);
  };
  const Term centres = (along(3, {1, 0, 1, 0}) + along(2, {0, 1, 0, 1})) * twice(step);
  return (centres + map.owner().floats(shapes).reshape(Integers{-1, 4})).reshape(Integers{-1, 4});
}

void check_shapes(std::size_t count) {
  if (count > kMostShapes)
    fail(ErrorCode::InvalidGraph, "has over {} boxes at each pixel.", kMostShapes);
}

/// Boxes around the origin. SSD drops the fraction of each size, so its models were trained
/// without.
Floats prior_shapes(const Field& settings) {
  const Floats least = settings.reals("min_size");
  const Floats most = settings.reals("max_size");
  if (least.empty() || (!most.empty() && most.size() != least.size()))
    fail(ErrorCode::InvalidGraph, "needs a min_size, and either no max_size or one for each.");

  Floats ratios{1};
  for (const float ratio : settings.reals("aspect_ratio")) {
    check_shapes(ratios.size() * least.size());
    if (std::ranges::any_of(ratios, [&](float other) { return std::abs(ratio - other) < 1e-6; }))
      continue;
    ratios.push_back(ratio);
    if (settings.flag("flip", true)) ratios.push_back(1 / ratio);
  }

  Floats shapes;
  const auto add = [&](float side, float ratio) {
    const float right = side * std::sqrt(ratio) / 2;
    const float bottom = side / std::sqrt(ratio) / 2;
    shapes.insert(shapes.end(), {-right, -bottom, right, bottom});
  };
  for (std::size_t i = 0; i < least.size(); ++i) {
    const float side = std::trunc(least[i]);
    add(side, 1);
    if (!most.empty()) add(std::sqrt(side * std::trunc(most[i])), 1);
    for (const float ratio : std::span(ratios).subspan(1)) add(side, ratio);
  }
  return shapes;
}

/// A width and a height that are given together or apart, or else `fallback`.
Term pair_setting(const Field& settings, std::string_view both, const std::string& prefix,
                  Term fallback) {
  const float common = settings.real(both, 0);
  const Floats pair{settings.real(prefix + "_w", common), settings.real(prefix + "_h", common)};
  return pair[0] != 0 && pair[1] != 0 ? fallback.owner().floats(pair) : fallback;
}

Terms prior_box(const Layer& layer) {
  const Field& settings = layer.settings;
  const Term map = layer.bottoms[0];
  const Term image = pair_setting(settings, "img_size", "img", plane_of(layer.bottoms[1]));
  const Term step = pair_setting(settings, "step", "step", image / plane_of(map));

  Term boxes =
      boxes_on_grid(map, prior_shapes(settings), settings.real("offset", 0.5), step) / twice(image);
  if (settings.flag("clip")) boxes = boxes.clip(0, 1);

  const Floats given = settings.reals("variance");
  const Term variances = layer.translation.floats(given.empty() ? Floats{0.1F} : given);
  return {
      concat({boxes, variances.apply("Expand", {boxes.sizes(0)})}, 0).reshape(Integers{1, 2, -1})};
}

Term corner(Term boxes, Index which) { return boxes.slice(-1, 2 * which, 2 * which + 2); }

/// Shifts the centres of boxes by a part of their sizes, and scales those by an exponential.
Term move_centres(Term first_corners, Term sizes, Term deltas) {
  const Term centres = first_corners + sizes * 0.5 + corner(deltas, 0) * sizes;
  const Term halves = corner(deltas, 1).apply("Exp") * sizes * 0.5;
  return concat({centres - halves, centres + halves}, -1);
}

/// The best `count` on the last axis, or all of them if there are fewer, and their places.
Terms best_of(Term scores, Index count) {
  const Term taken =
      scores.sizes(scores.rank() - 1).apply("Min", {scores.list({count < 0 ? kEnd : count})});
  return scores.owner().add("TopK", {scores, taken}, {}, 2);
}

/// Rows of (list, 0, place), for lists of boxes with one score each.
Term suppress(Term boxes, Term scores, Index most_kept, float overlap, float least_score) {
  return boxes.apply("NonMaxSuppression",
                     {scores.unsqueeze({1}), boxes.list({most_kept}),
                      boxes.owner().floats({overlap}), boxes.owner().floats({least_score})});
}

/// (images, 1 or classes, priors, 4)
Term decode_boxes(const Layer& layer, Index sets) {
  const Field& settings = layer.settings;
  const Term both = layer.bottoms[2].slice(0, 0, 1).reshape(Integers{2, -1, 4});
  const Term priors = both.pick(0, 0);
  const Term sizes = corner(priors, 1) - corner(priors, 0);

  Term deltas = layer.bottoms[0].reshape(Integers{0, -1, sets, 4}).transpose({0, 2, 1, 3});
  if (!settings.flag("variance_encoded_in_target")) deltas = deltas * both.pick(0, 1);
  switch (choose("code_type", settings.word("code_type", "CORNER"),
                 {"CORNER 1", "CENTER_SIZE 2", "CORNER_SIZE 3"})) {
    case 0: return priors + deltas;
    case 1: return move_centres(corner(priors, 0), sizes, deltas);
    default: return priors + deltas * twice(sizes);
  }
}

/// Keeps the best `count` rows of each image, in their order. A row starts with its image, label
/// and score.
Term keep_best(Term rows, Term images, Index count) {
  const Term lowest = rows.like(-kInfinity);
  const Term scores =
      images.apply("Equal", {rows.pick(1, 0)}).apply("Where", {rows.pick(1, 2), lowest});

  // One more column, since not every runtime's TopK takes an empty list.
  const Terms best = best_of(scores.apply("Pad", {rows.list({0, 0, 0, 1}), lowest}), count);
  const Term is_real = best[0].apply("Greater", {lowest}).reshape(Integers{-1});
  const Term places = rows.owner().with_rank(best[1].apply("Compress", {is_real}), 1);
  return rows.gather(0, places.apply("Unique"));
}

/// If nothing at all is found, SSD gives a row of -1 for each image.
Term or_blanks(Term rows, Term images) {
  const Term blanks = images.apply("Pad", {rows.list({0, 0, 0, 6}), rows.like(-1)});
  const Term found = rows.sizes(0, 1);
  const Term count =
      found.apply("Equal", {found.like(0)}).apply("Where", {images.sizes(0, 1), found});
  return concat({rows, blanks}, 0).apply("Slice", {rows.list({0}), count, rows.list({0})});
}

Terms detection_output(const Layer& layer) {
  const Field& settings = layer.settings;
  const Field& suppression = settings.message("nms_param");
  if (suppression.real("eta", 1) != 1)
    fail(ErrorCode::NotImplemented, "lowers its threshold as it goes (eta).");
  if (!settings.flag("normalized_bbox", true))
    fail(ErrorCode::NotImplemented, "has boxes in pixels.");

  const Index classes = settings.integer("num_classes");
  if (classes < 1 || classes > 1 << 16) fail(ErrorCode::InvalidGraph, "has {} classes.", classes);
  Integers foreground = axes_between(0, classes);
  std::erase(foreground, settings.integer("background_label_id", 0));
  const Term labels = layer.bottoms[0].list(foreground);

  // A list of candidates for each image and label.
  const bool is_shared = settings.flag("share_location", true);
  Term boxes = decode_boxes(layer, is_shared ? 1 : classes);
  boxes = is_shared ? boxes.squeeze({1}) : boxes.gather(1, labels);
  if (settings.flag("clip")) boxes = boxes.clip(0, 1);
  const Term all_scores = layer.bottoms[1].reshape(Integers{0, -1, classes}).transpose({0, 2, 1});
  const Terms best = best_of(all_scores.gather(1, labels), suppression.integer("top_k", -1));
  const Term scores = best[0].apply("Flatten", {}, {{"axis", Index{2}}});
  boxes =
      boxes.apply("GatherND", {best[1].unsqueeze({3})}, {{"batch_dims", Index{is_shared ? 1 : 2}}})
          .reshape(concat({scores.sizes(0), labels.list({4})}, 0));

  const Term kept =
      suppress(boxes, scores, std::numeric_limits<std::int32_t>::max(),
               suppression.real("nms_threshold", 0.3F),
               settings.real("confidence_threshold", std::numeric_limits<float>::lowest()))
          .gather(1, labels.list({0, 2}));
  const Term list = kept.slice(1, 0, 1);
  const Term lists = labels.sizes(0);
  Term rows = concat(
      {(list / lists).cast(Float32), labels.gather(0, list.apply("Mod", {lists})).cast(Float32),
       scores.unsqueeze({2}).apply("GatherND", {kept}), boxes.apply("GatherND", {kept})},
      1);

  const Term images = count_to(all_scores.sizes(0).pick(0, 0)).cast(Float32).unsqueeze({1});
  if (const Index most = settings.integer("keep_top_k", -1); most >= 0)
    rows = keep_best(rows, images, most);
  return {or_blanks(rows, images).unsqueeze({0, 1})};
}

/// Boxes of whole pixels, around the middle of a first one of `base` pixels a side.
Floats anchor_shapes(const Field& settings) {
  const float base = settings.real("base_size", 16);
  const Floats ratios = settings.has("ratio") ? settings.reals("ratio") : Floats{0.5, 1, 2};
  const Floats scales = settings.has("scale") ? settings.reals("scale") : Floats{8, 16, 32};
  check_shapes(ratios.size() * scales.size());

  Floats shapes;
  const float middle = (base - 1) / 2;
  for (const float ratio : ratios) {
    const float width = std::nearbyint(base / std::sqrt(ratio));
    for (const float scale : scales) {
      const float right = (width * scale - 1) / 2;
      const float bottom = (std::nearbyint(width * ratio) * scale - 1) / 2;
      shapes.insert(shapes.end(),
                    {middle - right, middle - bottom, middle + right, middle + bottom});
    }
  }
  return shapes;
}

/// Here a box includes its right and bottom pixels. The third bottom is the image's height, width
/// and scale.
Terms propose(const Layer& layer, const Field& settings) {
  Translation& translation = layer.translation;
  const Term map = layer.bottoms[0];
  map.require_rank(4, 4);
  if (map.size(0) != 1) fail(ErrorCode::InvalidGraph, "takes only one image at a time.");
  const Floats shapes = anchor_shapes(settings);
  const float stride = settings.real("feat_stride", 16);
  const Term anchors = boxes_on_grid(map, shapes, 0, translation.floats({stride, stride}));

  const Term info = layer.bottoms[2].reshape(Integers{-1});
  const Term deltas = layer.bottoms[1].transpose({0, 2, 3, 1}).reshape(Integers{-1, 4});
  const auto sizes_of = [](Term boxes) { return corner(boxes, 1) - corner(boxes, 0) + 1; };
  const Term boxes = move_centres(corner(anchors, 0), sizes_of(anchors), deltas)
                         .apply("Min", {info.gather(0, map.list({1, 0, 1, 0})) - 1})
                         .apply("Relu");

  // The first half of the channels are the background's.
  const Term scores =
      map.slice(1, std::ssize(shapes) / 4, kEnd).transpose({0, 2, 3, 1}).reshape(Integers{-1});
  const Term is_small = sizes_of(boxes)
                            .reduce("ReduceMin", {1}, false)
                            .apply("Less", {info.pick(0, 2) * settings.real("min_size", 16)});
  const Terms best = best_of(is_small.apply("Where", {map.like(-kInfinity), scores}),
                             settings.integer("pre_nms_topn", 6000));

  const Term candidates = boxes.gather(0, best[1]);
  const Term kept =
      suppress((candidates + translation.floats({0, 0, 1, 1})).unsqueeze({0}),
               best[0].unsqueeze({0}), settings.integer("post_nms_topn", 300),
               settings.real("nms_thresh", 0.7F), std::numeric_limits<float>::lowest())
          .pick(1, 2);
  return {candidates.gather(0, kept).apply("Pad", {map.list({0, 1, 0, 0})}),
          best[0].gather(0, kept).unsqueeze({1})};
}

/// Faster R-CNN's own files have the proposals as a Python layer, whose settings are YAML.
Terms python_layer(const Layer& layer) {
  const std::string name = layer.settings.word("layer");
  if (name != "ProposalLayer" || layer.bottoms.size() != 3)
    fail(ErrorCode::NotImplemented, "runs the class '{}'.", name);

  std::string yaml = layer.settings.word("param_str");
  std::erase_if(yaml,
                [](char c) { return std::string_view("'\"{}").find(c) != std::string_view::npos; });
  constexpr std::string_view kTag = "!!python/tuple";
  for (std::size_t at = 0; (at = yaml.find(kTag, at)) != std::string::npos;)
    yaml.replace(at, kTag.size(), kTag.size(), ' ');

  Field settings = parse_text(yaml);
  for (Field& field : settings.fields) {
    choose("setting", field.name, {"feat_stride scales ratios"});
    if (field.name != "feat_stride") field.name.pop_back();
  }
  return propose(layer, settings);
}

Terms roi_pooling(const Layer& layer) {
  const Field& settings = layer.settings;
  return {pool_regions(layer.bottoms[0], layer.bottoms[1],
                       {settings.integer("pooled_h"), settings.integer("pooled_w")},
                       settings.real("spatial_scale", 1))};
}

constexpr LayerType kLayers[] = {
    {"DetectionOutput", detection_output,
     "detection_output_param background_label_id clip code_type confidence_threshold keep_top_k "
     "nms_param "
     "normalized_bbox num_classes save_file save_output_param share_location "
     "variance_encoded_in_target "
     "visualize visualize_threshold",
     3, 4},
    {"PriorBox", prior_box,
     "prior_box_param aspect_ratio clip flip img_h img_size img_w max_size min_size offset step "
     "step_h "
     "step_w variance",
     2},
    {"Proposal", [](const Layer& layer) { return propose(layer, layer.settings); },
     "proposal_param base_size feat_stride min_size nms_thresh post_nms_topn pre_nms_topn ratio "
     "scale",
     3},
    {"Python", python_layer, "python_param layer module param_str share_in_parallel", 0,
     kAnyNumber},
    {"ROIPooling", roi_pooling, "roi_pooling_param pooled_h pooled_w spatial_scale", 2},
};

}  // namespace

std::span<const LayerType> detection_layers() { return kLayers; }

}  // namespace redshank::formats::caffe
