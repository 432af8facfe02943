#include "formats/onnx_sparse.h"

#include <algorithm>

#include "formats/onnx_fields.h"
#include "formats/protobuf.h"
#include "value/tensor.h"

namespace redshank::formats {
namespace {

/// Where each of `count` values lies in row-major order. `indices` holds either those positions or
/// a row of coordinates for each.
Extents positions_of(const Tensor& indices, Index count, const Extents& shape,
                     std::string_view name) {
  const bool is_flat = std::ranges::equal(indices.shape(), Extents{count});
  if (!kSignedIntegers.contains(indices.type()) ||
      !(is_flat || std::ranges::equal(indices.shape(), Extents{count, std::ssize(shape)}))) {
    fail(ErrorCode::InvalidGraph,
         "The sparse tensor '{}' needs integer indices of shape ({}) or ({},{}), not {} {}.", name,
         count, count, shape.size(), to_string(indices.type()), to_string(indices.shape()));
  }

  const Extents limits = is_flat ? Extents{checked_product(shape)} : shape;
  const Extents coordinates = read_integers(indices);
  const Index* next = coordinates.data();
  Extents positions;
  for (Index i = 0; i < count; ++i) {
    Index position = 0;
    for (const Index limit : limits) {
      const Index coordinate = *next++;
      if (coordinate < 0 || coordinate >= limit) {
        fail(ErrorCode::InvalidGraph,
             "The sparse tensor '{}' has the index {}, which is outside its shape {}.", name,
             coordinate, to_string(shape));
      }
      position = position * limit + coordinate;
    }
    if (i > 0 && position <= positions.back()) {
      fail(ErrorCode::InvalidGraph,
           "The indices of the sparse tensor '{}' must ascend, with none repeated.", name);
    }
    positions.push_back(position);
  }
  return positions;
}

}  // namespace

StoredTensor read_sparse_tensor(std::string_view bytes, Source& source) {
  Extents shape;
  for (Message message = message_in(bytes); message.next(SparseTensorProto::kDims);) {
    switch (message.tag_and_type()) {
      case varint_field(SparseTensorProto::kDims):
      case bytes_field(SparseTensorProto::kDims): append_integers(message, shape); break;
      default: message.skip();
    }
  }

  const auto [name, values] =
      read_tensor(find_bytes(bytes, SparseTensorProto::kValues), source, Ownership::Copy);
  if (values.shape().size() != 1) {
    fail(ErrorCode::InvalidGraph, "The values of the sparse tensor '{}' must be a vector, not {}.",
         name, to_string(values.shape()));
  }
  const std::size_t size = size_of(values.type());
  const Index count = count_elements(name, values.type(), shape);

  // A tensor of zeros need not have indices.
  Extents positions;
  if (const std::string_view indices = find_bytes(bytes, SparseTensorProto::kIndices);
      !indices.empty()) {
    positions = positions_of(read_tensor(indices, source, Ownership::Copy).value, values.size(),
                             shape, name);
  } else if (values.size() > 0) {
    fail(ErrorCode::InvalidGraph, "The sparse tensor '{}' has no indices.", name);
  }

  Tensor dense = Tensor::allocate(values.type(), shape);
  auto* const to = static_cast<std::byte*>(dense.data());
  const auto* const from = static_cast<const std::byte*>(values.data());
  if (values.type() != ElementType::String) std::fill_n(to, count * size, std::byte{0});
  for (std::size_t i = 0; i < positions.size(); ++i) {
    std::copy_n(from + i * size, size, to + positions[i] * size);
  }
  own_characters(dense);
  return {name, std::move(dense)};
}

}  // namespace redshank::formats
