// Greedy non-maximum suppression.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/crew.h"

namespace redshank::compute {

struct Suppression {
  const float* boxes = nullptr;   // (batch, count, 4)
  const float* scores = nullptr;  // (batch, classes, count)
  Index batch = 0;
  Index classes = 0;
  Index count = 0;       // fits in 32 bits
  bool centred = false;  // a box is its centre and size, rather than two opposite corners
  Index most_kept = 0;   // for each image and class
  float overlap_threshold = 0;
  std::optional<float> score_threshold{};
};

/// For each image and each class in turn, the boxes that are kept: by falling score, and of equal
/// scores the first box first. A box whose score is NaN is never kept.
std::vector<std::vector<std::uint32_t>> suppress(const Suppression& task, Crew& crew);

}  // namespace redshank::compute
