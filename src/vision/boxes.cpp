#include <algorithm>
#include <map>
#include <utility>

#include "compute/suppression.h"
#include "value/tensor.h"
#include "vision/placement.h"

namespace redshank::vision {
namespace {

/// The boxes of one class that might stay.
struct Group {
  std::vector<Index> indices;
  std::vector<float> boxes;
  std::vector<float> scores;
};

}  // namespace

Tensor restore_boxes(const Tensor& boxes, Size frame_size, Size size, const Framing& framing) {
  Call call("restore_boxes");
  call.require_size(frame_size, "the frame");
  const Placement placement = place(call, frame_size, size, framing);
  const auto restore = [](float& place, Index placed_start, Index placed_length, Index start,
                          Index length) {
    const double share =
        (place - static_cast<double>(placed_start)) / static_cast<double>(placed_length);
    place = static_cast<float>(static_cast<double>(start) +
                               std::clamp(share, 0.0, 1.0) * static_cast<double>(length));
  };

  const Rect& placed = placement.placed;
  const Rect& crop = placement.crop;
  Tensor result = call.numbers(boxes, {-1, 4}, "the boxes");
  const std::span<float> places = result.elements<float>();
  for (std::size_t i = 0; i < places.size(); i += 2) {
    restore(places[i], placed.x, placed.width, crop.x, crop.width);
    restore(places[i + 1], placed.y, placed.height, crop.y, crop.height);
  }
  return result;
}

Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores,
                           const Suppression& suppression) {
  Call call("non_max_suppression");
  const Tensor all_boxes = call.numbers(boxes, {-1, 4}, "the boxes");
  const Index count = all_boxes.shape()[0];
  const Tensor all_scores = call.numbers(scores, {count}, "the scores");
  const Tensor classes = suppression.classes ? call.numbers(suppression.classes, {count},
                                                            "the classes", ElementType::Int64)
                                             : Tensor();
  const Index limit = suppression.limit.value_or(count);
  call.require(limit >= 0, "the limit must not be negative, but is {}.", limit);
  call.require(suppression.iou_threshold >= 0 && suppression.iou_threshold <= 1,
               "the threshold of overlap must be from 0 to 1, not {}.", suppression.iou_threshold);

  const std::span<const float> corners = all_boxes.elements<float>();
  const std::span<const float> score_of = all_scores.elements<float>();
  const std::optional<float> least = suppression.score_threshold;
  std::map<Index, Group> groups;
  for (Index i = 0; i < count; ++i) {
    if (least && !(score_of[i] > *least)) continue;
    Group& group = groups[classes ? static_cast<const Index*>(classes.data())[i] : 0];
    group.indices.push_back(i);
    group.boxes.insert(group.boxes.end(), corners.begin() + 4 * i, corners.begin() + 4 * (i + 1));
    group.scores.push_back(score_of[i]);
  }

  std::vector<Index> kept;
  for (const auto& [name, group] : groups) {
    const compute::Suppression task{
        .boxes = group.boxes.data(),
        .scores = group.scores.data(),
        .batch = 1,
        .classes = 1,
        .count = std::ssize(group.indices),
        .most_kept = limit,
        .overlap_threshold = static_cast<float>(suppression.iou_threshold)};
    for (const std::vector<std::uint32_t>& members : compute::suppress(task, call.crew())) {
      for (const std::uint32_t member : members) kept.push_back(group.indices[member]);
    }
  }

  std::ranges::sort(kept, {}, [&](Index i) { return std::pair(-score_of[i], i); });
  kept.resize(std::min(std::ssize(kept), limit));
  return vector_of(kept);
}

}  // namespace redshank::vision
