#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "vision/hog_blocks.h"

namespace redshank::vision {
namespace {

struct Found {
  Rect box;
  float score = 0;
  Index windows = 1;
};

Index nearest(double x) { return std::llrint(x); }

/// Adds the windows that score well enough in an image which has shrunk by `scale`.
void search_level(Call& call, const Image& image, const HogGeometry& hog,
                  std::span<const float> weights, double threshold, double scale,
                  std::vector<Found>& found) {
  const Size windows = hog.windows_in(image.size());
  const HogBlocks blocks(call, image, hog);
  const Index between = blocks.columns_between();
  const Index columns = (windows.width - 1) * between + 1;
  const float bias = std::ssize(weights) > hog.length() ? weights.back() : 0;

  const Tensor scores = allocate(ElementType::Float32, {windows.height, columns});
  auto* const score_of = static_cast<float*>(scores.data());
  call.for_rows(windows.height, columns * hog.length(), [&] {
    return [&, runs = std::vector<const void*>()](Index y) mutable {
      blocks.point_runs(y, runs);
      image_kernels().weigh_runs({runs.data(), weights.data(), hog.length(), Depth::Float32,
                                  score_of + y * columns, Depth::Float32, columns, 1, bias});
    };
  });

  const auto scaled = [&](Index length) { return nearest(real(length) * scale); };
  for (Index y = 0; y < windows.height; ++y) {
    for (Index x = 0; x < windows.width; ++x) {
      const float score = score_of[y * columns + x * between];
      if (score >= threshold) {
        found.push_back({{scaled(x * hog.step.width), scaled(y * hog.step.height),
                          scaled(hog.window.width), scaled(hog.window.height)},
                         score});
      }
    }
  }
}

/// Edges count as near within this share of a box's size, as in OpenCV.
constexpr double kNear = 0.2;

bool are_alike(const Rect& a, const Rect& b) {
  const Index apart =
      std::max({std::abs(a.x - b.x), std::abs(a.y - b.y), std::abs(a.x + a.width - b.x - b.width),
                std::abs(a.y + a.height - b.y - b.height)});
  return real(apart) <= kNear * real(std::min(a.width, b.width) + std::min(a.height, b.height)) / 2;
}

bool lies_within(const Rect& inner, const Rect& outer) {
  const Index dx = nearest(real(outer.width) * kNear);
  const Index dy = nearest(real(outer.height) * kNear);
  return inner.x >= outer.x - dx && inner.x + inner.width <= outer.x + outer.width + dx &&
         inner.y >= outer.y - dy && inner.y + inner.height <= outer.y + outer.height + dy;
}

/// The mean box and the best score of each set of windows that likeness joins.
std::vector<Found> merge_alike(std::vector<Found> windows) {
  std::vector<Found> groups;
  for (auto first = windows.begin(); first != windows.end();) {
    auto end = first + 1;
    Found group{.box = {}, .score = first->score, .windows = 0};
    for (; first != end; ++first) {
      const Rect box = first->box;
      end = std::partition(end, windows.end(),
                           [&](const Found& other) { return are_alike(box, other.box); });
      for (const auto part : {&Rect::x, &Rect::y, &Rect::width, &Rect::height})
        group.box.*part += box.*part;
      group.score = std::max(group.score, first->score);
      ++group.windows;
    }
    for (const auto part : {&Rect::x, &Rect::y, &Rect::width, &Rect::height})
      group.box.*part = nearest(real(group.box.*part) * (1 / real(group.windows)));
    groups.push_back(group);
  }
  return groups;
}

/// Merges windows, and drops the groups that are small, or lie within a better supported one.
std::vector<Found> group(std::vector<Found> windows, Index threshold) {
  std::vector<Found> groups = merge_alike(std::move(windows));
  std::erase_if(groups, [&](const Found& found) { return found.windows <= threshold; });

  std::vector<Found> kept;
  for (const Found& found : groups) {
    const auto hides = [&](const Found& other) {
      return &other != &found && lies_within(found.box, other.box) &&
             (found.windows < 3 || other.windows > found.windows);
    };
    if (std::ranges::none_of(groups, hides)) kept.push_back(found);
  }
  return kept;
}

Detections to_detections(std::vector<Found> all, Size image) {
  std::ranges::sort(all, {}, [](const Found& found) {
    return std::tuple(-found.score, found.box.width, found.box.y, found.box.x);
  });
  Detections detections{allocate(ElementType::Float32, {std::ssize(all), 4}),
                        allocate(ElementType::Float32, {std::ssize(all)})};
  auto* corner = static_cast<float*>(detections.boxes.data());
  auto* score = static_cast<float*>(detections.scores.data());
  for (const Found& found : all) {
    const Rect& box = found.box;
    for (const Index place : {box.x, box.y, std::min(box.x + box.width, image.width),
                              std::min(box.y + box.height, image.height)})
      *corner++ = static_cast<float>(place);
    *score++ = found.score;
  }
  return detections;
}

}  // namespace

Tensor hog_descriptors(const Tensor& image, const Hog& hog) {
  Call call("hog_descriptors");
  const Image in = call.input(image, ElementType::UInt8);
  const HogGeometry geometry(call, hog);
  const Size windows = geometry.windows_in(in.size());
  const Index length = geometry.length();
  Tensor result = allocate(ElementType::Float32, {windows.height, windows.width, length});
  if (result.size() == 0) return result;

  const HogBlocks blocks(call, in, geometry);
  call.for_rows(windows.height, windows.width * length, [&] {
    return [&, runs = std::vector<const void*>()](Index y) mutable {
      blocks.point_runs(y, runs);
      float* to = static_cast<float*>(result.data()) + y * windows.width * length;
      for (Index x = 0; x < windows.width; ++x) {
        const Index column = x * blocks.columns_between();
        for (const void* const run : runs) *to++ = static_cast<const float*>(run)[column];
      }
    };
  });
  return result;
}

Detections hog_detect(const Tensor& image, std::span<const float> weights, const Hog& hog,
                      const HogSearch& search) {
  constexpr int kMostLevels = 64;
  Call call("hog_detect");
  const Size size = call.shape_of(image, "the image", ElementType::UInt8).size();
  const HogGeometry geometry(call, hog);
  call.require(
      std::ssize(weights) == geometry.length() || std::ssize(weights) == geometry.length() + 1,
      "there are {} weights, but a descriptor has {} elements.", weights.size(), geometry.length());
  call.require(search.scale >= 1, "the scale must be at least 1, not {}.", search.scale);
  call.require(search.group_threshold >= 0,
               "the group's threshold must not be negative, but is {}.", search.group_threshold);

  std::vector<Found> found;
  double scale = 1;
  for (int level = 0; level < (search.scale == 1 ? 1 : kMostLevels);
       ++level, scale *= search.scale) {
    const Size shrunk{nearest(real(size.width) / scale), nearest(real(size.height) / scale)};
    if (shrunk.width < hog.window.width || shrunk.height < hog.window.height) break;

    const Tensor resized = level == 0 ? image : resize(image, shrunk);
    Call level_call("hog_detect");
    search_level(level_call, level_call.input(resized), geometry, weights, search.threshold, scale,
                 found);
  }

  if (search.group_threshold > 0) found = group(std::move(found), search.group_threshold);
  return to_detections(std::move(found), size);
}

}  // namespace redshank::vision
