// What the rule for a type of layer is given.
#pragma once

#include <span>
#include <string_view>

#include "formats/caffe/blobs.h"
#include "formats/foreign/idioms.h"
#include "formats/foreign/network.h"

namespace redshank::formats::caffe {

struct Layer {
  Translation& translation;
  const Field& message;
  const Field& settings;
  const Terms& bottoms;
  Index tops;

  BlobFile& file;
  std::size_t namesakes_before;

  /// Weights, which must be stored with this shape but for axes of one.
  [[nodiscard]] Term blob(std::size_t i, const Integers& shape) const;

  /// A blob that has the sizes of `count` axes of `x` from `axis`, and is aligned with them.
  [[nodiscard]] Term blob_along(std::size_t i, Term x, Index axis, Index count = 1) const;
};

struct LayerType {
  std::string_view types;

  /// Gives a value for each top.
  Terms (*rule)(const Layer& layer);

  /// The field that holds its settings, and then all that the rule knows of those. Any other is
  /// refused, as it may be a misspelling, or a fork's addition that changes the result.
  std::string_view settings{};

  std::size_t least_bottoms = 1;
  std::size_t most_bottoms = least_bottoms;
};

inline constexpr std::size_t kAnyNumber = -1;

// Each family is in the file of its name.
std::span<const LayerType> detection_layers();
std::span<const LayerType> image_layers();
std::span<const LayerType> movement_layers();
std::span<const LayerType> neuron_layers();
std::span<const LayerType> recurrent_layers();

}  // namespace redshank::formats::caffe
