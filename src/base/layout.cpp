#include "base/layout.h"

#include <numeric>

namespace redshank {

AxisOrder row_major(std::size_t rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

AxisOrder with_innermost(std::size_t rank, std::size_t axis) {
  AxisOrder order;
  for (std::size_t other = 0; other < rank; ++other) {
    if (other != axis) order.push_back(other);
  }
  if (axis < rank) order.push_back(axis);
  return order;
}

Layout Layout::dense(std::span<const Index> shape) { return dense(shape, row_major(shape.size())); }

Layout Layout::dense(std::span<const Index> shape, const AxisOrder& order) {
  Layout layout{Extents(shape), Extents(shape.size())};
  Index stride = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    layout.strides[order[i]] = stride;
    stride = checked_multiply(stride, std::max<Index>(shape[order[i]], 1));
  }
  return layout;
}

Index Layout::size() const { return checked_product(shape); }

bool Layout::is_dense() const { return is_dense(row_major(rank())); }

bool Layout::is_dense(const AxisOrder& order) const {
  Index expected = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    const std::size_t axis = order[i];
    if (shape[axis] != 1 && strides[axis] != expected) return shape.contains(0);
    expected *= shape[axis];
  }
  return true;
}

AxisOrder Layout::order() const {
  AxisOrder order = row_major(rank());
  const auto meaningful = [&](std::size_t axis) { return shape[axis] > 1 && strides[axis] != 0; };

  for (std::size_t i = 0; i < rank(); ++i) {
    if (!meaningful(i)) continue;
    for (std::size_t j = i + 1; j < rank(); ++j) {
      if (meaningful(j) && std::abs(strides[order[j]]) > std::abs(strides[order[i]])) {
        std::swap(order[i], order[j]);
      }
    }
  }
  return order;
}

std::optional<Index> Layout::row_stride(const AxisOrder& order) const {
  if (order.empty()) return 1;
  const Index columns = shape[order.back()];
  if (columns > 1 && strides[order.back()] != 1) return std::nullopt;

  std::optional<Index> step;
  Index rows = 1;
  for (std::size_t i = order.size() - 1; i-- > 0;) {
    const std::size_t axis = order[i];
    if (shape[axis] == 1) continue;
    if (!step) step = strides[axis];
    if (strides[axis] != *step * rows) return std::nullopt;
    rows *= shape[axis];
  }
  return step.value_or(columns);
}

Extents Layout::broadcast_strides(std::span<const Index> target) const {
  Extents result(target.size(), 0);
  const std::size_t added = target.size() - rank();
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1) result[added + axis] = strides[axis];
  }
  return result;
}

std::optional<Extents> Layout::reshaped_strides(std::span<const Index> target) const {
  if (shape.contains(0)) return dense(target).strides;

  // From the innermost axis outwards, `run` elements are left that lie `stride` apart. Each new
  // axis must be cut from such a run, which grows by taking in old axes that continue it.
  Extents result(target.size());
  std::size_t source = rank();
  Index run = 1;
  Index stride = 1;
  for (std::size_t axis = target.size(); axis-- > 0;) {
    while (run % target[axis] != 0) {
      --source;
      if (shape[source] == 1) continue;
      if (run == 1) stride = strides[source];
      if (strides[source] != stride * run) return std::nullopt;
      run *= shape[source];
    }
    result[axis] = stride;
    stride *= target[axis];
    run /= target[axis];
  }
  return result;
}

Layout Layout::permuted(const AxisOrder& order) const {
  Layout result;
  for (const std::size_t axis : order) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

}  // namespace redshank
