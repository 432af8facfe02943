// A sparse tensor is a tuple of tensors, whose tag is its format.

#include "redshank/sparse_tensor.h"

#include <algorithm>

#include "value/device_tensor.h"
#include "value/tuple.h"

namespace redshank {
namespace {

using Tag = TupleObject::Tag;

enum Field : std::uint8_t { kShape, kValues, kIndexList, kRowStarts, kFields };

void check_part(std::string_view what, const Tensor& part, TypeSet types = kAllTypes) {
  require_on_host(part, "A part of a sparse tensor");
  if (!part || !part.is_dense() || !is_aligned(part)) {
    fail(ErrorCode::InvalidArgument, "A sparse tensor's {} must be dense and aligned.", what);
  }
  if (!types.contains(part.type())) {
    fail(ErrorCode::InvalidArgument, "This sparse tensor's {} cannot be {}.", what,
         to_string(part.type()));
  }
}

bool has_shape(const Tensor& tensor, const Extents& shape) {
  return std::ranges::equal(tensor.shape(), shape);
}

void check_vector(const Tensor& values) {
  check_part("values", values);
  if (values.shape().size() != 1) {
    fail(ErrorCode::InvalidArgument, "A sparse tensor's values must be a vector, not {}.",
         to_string(values.shape()));
  }
}

SparseTensor assemble(Tag tag, Tensor::Sizes shape, Tensor values, Tensor indices,
                      Tensor row_starts = {}) {
  if (std::ranges::any_of(shape, [](Index extent) { return extent < 0; }) ||
      values.size() > checked_product(shape)) {
    fail(ErrorCode::InvalidArgument, "A sparse tensor of shape {} cannot hold {} values.",
         to_string(shape), values.size());
  }
  Ref<TupleObject> tuple = TupleObject::make(kFields, tag);
  tuple->fields()[kShape] = vector_of(shape);
  tuple->fields()[kValues] = std::move(values);
  tuple->fields()[kIndexList] = std::move(indices);
  tuple->fields()[kRowStarts] = std::move(row_starts);
  return Handles::make<SparseTensor>(std::move(tuple));
}

const Value& field(const SparseTensor& tensor, Field which) {
  return Handles::get<TupleObject>(tensor).fields()[which];
}

}  // namespace

bool Value::is_sparse_tensor() const noexcept {
  return has_tag(*this, Tag::Coordinates) || has_tag(*this, Tag::CompressedRows) ||
         has_tag(*this, Tag::Blocks);
}

SparseTensor Value::sparse_tensor() const {
  if (!is_sparse_tensor()) fail(ErrorCode::InvalidArgument, "The value is not a sparse tensor.");
  return Handles::as<SparseTensor>(*this);
}

SparseTensor SparseTensor::of_coordinates(Tensor::Sizes shape, Tensor values, Tensor indices) {
  check_vector(values);
  check_part("indices", indices, ElementType::Int64);
  const Index count = values.size();
  if (!has_shape(indices, {count}) && !has_shape(indices, {count, std::ssize(shape)})) {
    fail(ErrorCode::InvalidArgument,
         "The indices of {0} values in a sparse tensor of shape {1} must be ({0}) or ({0},{2}), "
         "not {3}.",
         count, to_string(shape), shape.size(), to_string(indices.shape()));
  }
  return assemble(Tag::Coordinates, shape, std::move(values), std::move(indices));
}

SparseTensor SparseTensor::of_compressed_rows(Tensor::Sizes shape, Tensor values, Tensor columns,
                                              Tensor row_starts) {
  check_vector(values);
  check_part("columns", columns, ElementType::Int64);
  check_part("row starts", row_starts, ElementType::Int64);
  if (shape.size() != 2) {
    fail(ErrorCode::InvalidArgument, "Only a matrix can have compressed rows, not a tensor of {}.",
         to_string(shape));
  }
  const bool has_starts = row_starts.shape().size() == 1 && row_starts.size() - 1 == shape[0];
  const bool needs_none = values.size() == 0 && has_shape(row_starts, {0});
  if (!has_shape(columns, {values.size()}) || !(has_starts || needs_none)) {
    fail(ErrorCode::InvalidArgument,
         "Compressed rows need a column for each of their {} values and a start for each of their "
         "{} rows and one more, not {} and {}.",
         values.size(), shape[0], to_string(columns.shape()), to_string(row_starts.shape()));
  }
  return assemble(Tag::CompressedRows, shape, std::move(values), std::move(columns),
                  std::move(row_starts));
}

SparseTensor SparseTensor::of_blocks(Tensor::Sizes shape, Tensor values, Tensor indices) {
  check_part("values", values);
  check_part("indices", indices, ElementType::Int32);
  const bool has_blocks = values.shape().size() >= 3 &&
                          has_shape(indices, {2, checked_product(values.shape().subspan(2))});
  if (!has_blocks && !(has_shape(values, {0}) && has_shape(indices, {0}))) {
    fail(ErrorCode::InvalidArgument,
         "Sparse blocks need values of (height,width,blocks) and indices of (2,blocks), not {} and "
         "{}.",
         to_string(values.shape()), to_string(indices.shape()));
  }
  return assemble(Tag::Blocks, shape, std::move(values), std::move(indices));
}

SparseTensor::Format SparseTensor::format() const noexcept {
  if (has_tag(*this, Tag::Coordinates)) return Format::Coordinates;
  return has_tag(*this, Tag::Blocks) ? Format::Blocks : Format::CompressedRows;
}

Tensor::Sizes SparseTensor::shape() const noexcept {
  const TensorObject& sizes = Handles::get<TensorObject>(field(*this, kShape));
  return {static_cast<const Index*>(sizes.data), static_cast<std::size_t>(sizes.shape()[0])};
}

Tensor SparseTensor::values() const { return Handles::as<Tensor>(field(*this, kValues)); }
Tensor SparseTensor::indices() const { return Handles::as<Tensor>(field(*this, kIndexList)); }
Tensor SparseTensor::row_starts() const { return Handles::as<Tensor>(field(*this, kRowStarts)); }

}  // namespace redshank
