// Where the elements of a many-dimensional array lie in memory.
#pragma once

#include <optional>
#include <span>

#include "base/index.h"
#include "base/small_vector.h"

namespace redshank {

using Extents = SmallVector<Index>;

/// Axes as they are nested in memory, outermost first.
using AxisOrder = SmallVector<std::size_t>;

AxisOrder row_major(std::size_t rank);

/// Row-major, but with one axis moved to the innermost place.
AxisOrder with_innermost(std::size_t rank, std::size_t axis);

/// Batch, the spatial axes, then channels, for a shape of (batch, channels, spatial...).
inline AxisOrder channels_last(std::size_t rank) { return with_innermost(rank, 1); }

/// A shape, with the number of elements between neighbours on each axis. A stride may be zero or
/// negative, and means nothing on an axis of extent 1.
struct Layout {
  Extents shape;
  Extents strides;

  static Layout dense(std::span<const Index> shape);
  static Layout dense(std::span<const Index> shape, const AxisOrder& order);

  [[nodiscard]] std::size_t rank() const { return shape.size(); }
  [[nodiscard]] Index size() const;

  /// Whether the elements lie without gaps, row-major or in the given order.
  [[nodiscard]] bool is_dense() const;
  [[nodiscard]] bool is_dense(const AxisOrder& order) const;

  /// The axes by falling stride. Those with no meaningful stride keep their row-major places.
  [[nodiscard]] AxisOrder order() const;

  /// If this is a matrix whose rows are the innermost axis of `order`, contiguous, and whose other
  /// axes together step evenly from row to row: that step.
  [[nodiscard]] std::optional<Index> row_stride(const AxisOrder& order) const;

  /// The strides that read this as `target`, a shape that it broadcasts to.
  [[nodiscard]] Extents broadcast_strides(std::span<const Index> target) const;

  /// The strides that give the same elements, in row-major order, the shape `target`, if any do.
  [[nodiscard]] std::optional<Extents> reshaped_strides(std::span<const Index> target) const;

  /// The layout whose axis i is this one's axis order[i].
  [[nodiscard]] Layout permuted(const AxisOrder& order) const;

  friend bool operator==(const Layout&, const Layout&) = default;
};

}  // namespace redshank
