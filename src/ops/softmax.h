#pragma once

#include "ops/operator.h"

namespace redshank::ops {

/// The axes that Softmax and its like work along.
class SoftmaxAxes {
 public:
  explicit SoftmaxAxes(const Attributes& attributes)
      : axis_(attributes.get<Index>("axis", -1)), flatten_(attributes.flag("flatten")) {}

  /// Throws if the axis is out of range.
  // NOLINTNEXTLINE(modernize-use-nodiscard): it may be called just to check
  AxisOrder resolve(std::size_t rank) const;

 private:
  Index axis_;
  bool flatten_;  // all the axes from `axis_` on count as one
};

}  // namespace redshank::ops
