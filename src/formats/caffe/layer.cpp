#include "formats/caffe/layer.h"

#include "value/tensor.h"

namespace redshank::formats::caffe {
namespace {

Integers real_sizes(std::span<const Index> shape) {
  Integers sizes(shape.begin(), shape.end());
  std::erase(sizes, 1);
  return sizes;
}

}  // namespace

Term Layer::blob(std::size_t i, const Integers& shape) const {
  const std::string name = message.word("name");
  const std::vector<const Field*> own = message.messages("blobs");
  if (i >= own.size() && i >= file.of(name, namesakes_before).size()) {
    fail(ErrorCode::InvalidGraph,
         "needs blob {}, which {} does not have. Are the two files of one model?", i, file.name());
  }

  const Tensor stored = i < own.size() ? read_blob(*own[i]) : file.of(name, namesakes_before)[i];
  if (real_sizes(stored.shape()) != real_sizes(shape)) {
    fail(ErrorCode::InvalidGraph, "needs blob {} to be {}, but it is {}.", i, to_string(shape),
         to_string(stored.shape()));
  }
  return translation.weight(text("{}.{}", name, i), view_of(stored, Layout::dense(shape)));
}

Term Layer::blob_along(std::size_t i, Term x, Index axis, Index count) const {
  const Index first = x.axis(axis);
  Integers shape;
  for (Index next = first; next < (count < 0 ? x.rank() : first + count); ++next)
    shape.push_back(x.size(next));
  return aligned(blob(i, shape), x, first);
}

}  // namespace redshank::formats::caffe
