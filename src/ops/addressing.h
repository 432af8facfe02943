// The ways in which input 1 can index input 0. Each gives the shape of what is chosen, if it can
// tell its rank, and the addressing.
#pragma once

#include <algorithm>

#include "compute/indexed_loop.h"
#include "ops/operator.h"

namespace redshank::ops {

/// Each index chooses a whole slice across one axis.
class BySlices {
 public:
  explicit BySlices(const Attributes& attributes) : axis_(attributes.get<Index>("axis", 0)) {}

  [[nodiscard]] std::optional<Shape> shape(const Inference& in) const {
    const std::size_t axis = resolve_axis(axis_, in.rank(0));
    Shape shape(in.shape(0).slice(0, axis));
    shape.append(in.shape(1));
    shape.append(in.shape(0).slice(axis + 1));
    return shape;
  }

  [[nodiscard]] compute::Addressing addressing(const Layout& data, const Layout& indices) const {
    return compute::Addressing::of_slices(data, resolve_axis(axis_, data.rank()), indices);
  }

 private:
  Index axis_;
};

/// Each index chooses one element: that at its own coordinates, but for one axis.
class ByElements {
 public:
  explicit ByElements(const Attributes& attributes) : axis_(attributes.get<Index>("axis", 0)) {}

  [[nodiscard]] std::optional<Shape> shape(const Inference& in) const {
    const std::size_t chosen = resolve_axis(axis_, in.rank(0));
    in.require_rank(1, in.rank(0));
    for (std::size_t axis = 0; axis < in.rank(0); ++axis) {
      if (axis != chosen && below(in.shape(0)[axis] - in.shape(1)[axis], 0)) {
        fail(ErrorCode::InvalidArgument, "has indices {} that reach past {} on axis {}.",
             in.describe(1), in.describe(0), axis);
      }
    }
    return in.shape(1);
  }

  [[nodiscard]] compute::Addressing addressing(const Layout& data, const Layout& indices) const {
    const std::size_t chosen = resolve_axis(axis_, data.rank());
    compute::Addressing addressing{.data_strides = data.strides, .index_strides = indices.strides};
    addressing.data_strides[chosen] = 0;
    addressing.choose(data, chosen);
    return addressing;
  }

 private:
  Index axis_;
};

/// The last axis of the indices holds tuples, each of which chooses a slice of its own batch.
class ByTuples {
 public:
  explicit ByTuples(const Attributes& attributes)
      : batch_rank_(attributes.get<Index>("batch_dims", 0)) {}

  [[nodiscard]] std::optional<Shape> shape(const Inference& in) const {
    const Shape& data = in.shape(0);
    const Shape& indices = in.shape(1);
    const auto refuse = [&] {
      fail(ErrorCode::InvalidArgument, "cannot index {} with {} after {} batch axes.",
           in.describe(0), in.describe(1), batch_rank_);
    };

    if (batch_rank_ < 0 || batch_rank_ >= std::min(std::ssize(data), std::ssize(indices))) refuse();
    for (Index axis = 0; axis < batch_rank_; ++axis) {
      if (differ(data[axis], indices[axis])) refuse();
    }
    if (!indices.back().is_number()) return std::nullopt;
    if (indices.back().number() > std::ssize(data) - batch_rank_) refuse();

    Shape shape(indices.slice(0, indices.size() - 1));
    shape.append(data.slice(batch_rank_ + indices.back().number()));
    return shape;
  }

  [[nodiscard]] compute::Addressing addressing(const Layout& data, const Layout& indices) const {
    const Index rest = batch_rank_ + indices.shape.back();
    compute::Addressing addressing{.member_stride = indices.strides.back()};
    for (Index axis = batch_rank_; axis < rest; ++axis) addressing.choose(data, axis);
    for (Index axis = 0; axis + 1 < std::ssize(indices.shape); ++axis) {
      addressing.add_axis(axis < batch_rank_ ? data.strides[axis] : 0, indices.strides[axis]);
    }
    for (const Index stride : data.strides.slice(rest)) addressing.add_axis(stride, 0);
    return addressing;
  }

 private:
  Index batch_rank_;
};

}  // namespace redshank::ops
