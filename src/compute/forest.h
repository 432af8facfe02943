// Scores rows of features with an ensemble of decision trees.
#pragma once

#include <memory>

#include "base/crew.h"
#include "compute/trees.h"
#include "redshank/element_type.h"

namespace redshank::compute {

/// A row's votes are gathered in float64 and in the order of the trees, however the work is split.
class Forest {
 public:
  struct Batch {
    const void* features;
    Index rows;
    Index feature_stride;
    void* scores;
    ElementType score_type;  // float32 or float64
    Index score_stride;
  };

  /// For features of float32, float64, int32 or int64. Throws if the trees have a cycle.
  static std::unique_ptr<Forest> compile(const Trees& trees, ElementType type);

  Forest() = default;
  Forest(const Forest&) = delete;
  Forest& operator=(const Forest&) = delete;
  virtual ~Forest() = default;

  /// The highest feature that a node reads, or -1.
  [[nodiscard]] virtual Index last_feature() const = 0;

  [[nodiscard]] virtual Index scratch_bytes(Index rows, int threads) const = 0;
  virtual void score(const Batch& batch, void* scratch, Crew& crew) const = 0;
};

}  // namespace redshank::compute
