#include "compute/join.h"

#include <algorithm>

#include "compute/copy.h"
#include "value/tensor.h"

namespace redshank::compute {
namespace {

[[noreturn]] void refuse(const Tensor& first, const Tensor& other) {
  fail(ErrorCode::InvalidArgument, "cannot join tensors of the shapes {} and {}.",
       to_string(first.shape()), to_string(other.shape()));
}

Extents without(std::span<const Index> values, std::size_t axis) {
  Extents rest(values.first(axis));
  rest.append(values.subspan(axis + 1));
  return rest;
}

}  // namespace

Tensor narrow_axis(const Tensor& tensor, std::size_t axis, Index start, Index length) {
  Layout layout = layout_of(tensor);
  layout.shape[axis] = length;
  return view_of(tensor, layout, layout.size() > 0 ? start * layout.strides[axis] : 0);
}

Tensor select_on_axis(const Tensor& tensor, std::size_t axis, Index position) {
  return view_of(tensor, {without(tensor.shape(), axis), without(tensor.strides(), axis)},
                 tensor.size() > 0 ? position * tensor.strides()[axis] : 0);
}

Tensor concatenate(std::span<const Value> tensors, std::size_t axis, Crew& crew) {
  const Tensor first = tensors[0].tensor();
  Extents shape(first.shape());
  for (const Value& value : tensors.subspan(1)) {
    const Tensor part = value.tensor();
    if (part.shape().size() != shape.size() || without(part.shape(), axis) != without(shape, axis))
      refuse(first, part);
    shape[axis] = checked_add(shape[axis], part.shape()[axis]);
  }

  Tensor whole = Tensor::allocate(first.type(), shape);
  Index start = 0;
  for (const Value& value : tensors) {
    const Tensor part = value.tensor();
    copy_elements(part, narrow_axis(whole, axis, start, part.shape()[axis]), crew);
    start += part.shape()[axis];
  }
  own_characters(whole);
  return whole;
}

Tensor stack(std::span<const Value> tensors, std::size_t axis, Crew& crew) {
  const Tensor first = tensors[0].tensor();
  Extents shape(first.shape());
  shape.insert_at(axis, std::ssize(tensors));

  Tensor whole = Tensor::allocate(first.type(), shape);
  for (Index i = 0; i < std::ssize(tensors); ++i) {
    const Tensor part = tensors[i].tensor();
    if (!std::ranges::equal(part.shape(), first.shape())) refuse(first, part);
    copy_elements(part, select_on_axis(whole, axis, i), crew);
  }
  own_characters(whole);
  return whole;
}

}  // namespace redshank::compute
