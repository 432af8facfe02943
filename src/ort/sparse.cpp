// Sparse tensors. A client makes one in two steps: first its type and shape, and perhaps its
// values, and then its indices.

#include <algorithm>

#include "ort/elements.h"
#include "ort/served.h"
#include "ort/type_info.h"
#include "ort/value.h"

namespace redshank::ort {
namespace {

using Format = SparseTensor::Format;
using Sizes = Tensor::Sizes;

Tensor borrow_vector(ElementType type, const void* data, std::size_t count) {
  const std::int64_t shape[] = {static_cast<std::int64_t>(count)};
  return Tensor::borrow(type, shape, const_cast<void*>(data));
}

Tensor reshaped(const Tensor& tensor, Sizes shape) {
  return Tensor::borrow(tensor.type(), shape, tensor.data(), {}, std::make_shared<Tensor>(tensor));
}

Tensor flattened(const Tensor& tensor) {
  const std::int64_t shape[] = {tensor.size()};
  return reshaped(tensor, shape);
}

OrtValue* make_unindexed(Sizes shape, ElementType type, const OrtMemoryInfo& memory,
                         Tensor borrowed) {
  check_is_on_cpu(memory);
  const Value none = SparseTensor::of_coordinates(shape, borrow_vector(type, nullptr, 0),
                                                  borrow_vector(ElementType::Int64, nullptr, 0));
  return new OrtValue{none, memory, std::move(borrowed)};
}

/// Throws unless the tensor still lacks its indices. Gives the client's values, if it has any.
const Tensor& borrowed_values(const OrtValue& value) {
  if (!value.held.is_sparse_tensor() || !value.unindexed)
    fail(ErrorCode::Fail, "The value is not a sparse tensor that has yet to be given indices.");
  return *value.unindexed;
}

/// The values for a function that borrows the indices too.
const Tensor& values_to_use(const OrtValue& value) {
  const Tensor& values = borrowed_values(value);
  if (!values) fail(ErrorCode::Fail, "A sparse tensor that has an allocator must be filled.");
  return values;
}

/// The values for a function that copies the indices too. Strings come as pointers to characters.
Tensor values_to_fill(const OrtValue& value, const OrtMemoryInfo& memory, Sizes shape,
                      const void* data) {
  if (borrowed_values(value))
    fail(ErrorCode::Fail, "A sparse tensor over the caller's values cannot be filled.");
  check_is_on_cpu(memory);

  Tensor values = allocate_for_client(value.stored().type(), shape);
  if (values.type() == ElementType::String) {
    const std::span<std::string> strings = client_strings(values);
    for (std::size_t i = 0; i < strings.size(); ++i)
      strings[i] = entry_of("strings", static_cast<const char* const*>(data), i);
  } else {
    const std::size_t size = client_size(values.type(), shape);
    std::ranges::copy(array_of("values", static_cast<const std::byte*>(data), size),
                      static_cast<std::byte*>(values.data()));
  }
  return values;
}

void complete(OrtValue& value, SparseTensor tensor) {
  value.held = std::move(tensor);
  value.unindexed.reset();
}

/// The indices come flat: one for each value, or else one for each axis of each.
void set_coordinates(OrtValue& value, const Tensor& values, Tensor indices) {
  const SparseTensor empty = value.held.sparse_tensor();
  const std::int64_t by_axis[] = {values.size(), std::ssize(empty.shape())};
  if (indices.size() != values.size() && indices.size() == by_axis[0] * by_axis[1])
    indices = reshaped(indices, by_axis);
  complete(value, SparseTensor::of_coordinates(empty.shape(), flattened(values), indices));
}

void set_rows(OrtValue& value, const Tensor& values, const Tensor& columns, const Tensor& starts) {
  complete(value, SparseTensor::of_compressed_rows(value.held.sparse_tensor().shape(),
                                                   flattened(values), columns, starts));
}

void set_blocks(OrtValue& value, const Tensor& values, const Tensor& indices) {
  complete(value, SparseTensor::of_blocks(value.held.sparse_tensor().shape(), values, indices));
}

Tensor borrow_indices(const std::int64_t* indices, std::size_t count) {
  return borrow_vector(ElementType::Int64, indices, count);
}

Tensor borrow_blocks(const std::int64_t* extents, std::size_t rank, const std::int32_t* indices) {
  return Tensor::borrow(ElementType::Int32, array_of("sizes", extents, rank),
                        const_cast<std::int32_t*>(indices));
}

Tensor indices_of(const OrtValue& value, OrtSparseIndicesFormat which) {
  OrtSparseFormat format{};
  GetSparseTensorFormat(value, format);
  const SparseTensor tensor = value.held.sparse_tensor();
  if (format == ORT_SPARSE_CSRC && which == ORT_SPARSE_CSR_OUTER_INDICES)
    return tensor.row_starts();
  if ((format == ORT_SPARSE_COO && which == ORT_SPARSE_COO_INDICES) ||
      (format == ORT_SPARSE_CSRC && which == ORT_SPARSE_CSR_INNER_INDICES) ||
      (format == ORT_SPARSE_BLOCK_SPARSE && which == ORT_SPARSE_BLOCK_SPARSE_INDICES)) {
    return tensor.indices();
  }
  fail(ErrorCode::Fail, "A sparse tensor of format {} has no indices of kind {}.", int{format},
       int{which});
}

Tensor values_of(const OrtValue& value) {
  if (!value.held.is_sparse_tensor())
    fail(ErrorCode::InvalidArgument, "The value is not a sparse tensor.");
  return value.stored();
}

}  // namespace

void IsSparseTensor(const OrtValue& value, int& out) {
  out = value.held.is_sparse_tensor() ? 1 : 0;
}

void CreateSparseTensorAsOrtValue(OrtAllocator& allocator, const std::int64_t* extents,
                                  std::size_t rank, ONNXTensorElementDataType type,
                                  OrtValue*& out) {
  out = make_unindexed(array_of("sizes", extents, rank), to_element_type(type),
                       memory_of(allocator), {});
}

void CreateSparseTensorWithValuesAsOrtValue(const OrtMemoryInfo& memory, void* values,
                                            const std::int64_t* extents, std::size_t rank,
                                            const std::int64_t* value_extents,
                                            std::size_t value_rank,
                                            ONNXTensorElementDataType number, OrtValue*& out) {
  const ElementType type = to_element_type(number);
  if (type == ElementType::String) {
    fail(ErrorCode::InvalidArgument,
         "Strings cannot use the caller's memory. Use CreateSparseTensorAsOrtValue.");
  }
  out = make_unindexed(array_of("sizes", extents, rank), type, memory,
                       Tensor::borrow(type, array_of("sizes", value_extents, value_rank), values));
}

void FillSparseTensorCoo(OrtValue& value, const OrtMemoryInfo& memory, const std::int64_t* extents,
                         std::size_t rank, const void* values, const std::int64_t* indices,
                         std::size_t count) {
  set_coordinates(value, values_to_fill(value, memory, array_of("sizes", extents, rank), values),
                  copy_for_engine(borrow_indices(indices, count)));
}

void FillSparseTensorCsr(OrtValue& value, const OrtMemoryInfo& memory, const std::int64_t* extents,
                         std::size_t rank, const void* values, const std::int64_t* columns,
                         std::size_t column_count, const std::int64_t* starts,
                         std::size_t start_count) {
  set_rows(value, values_to_fill(value, memory, array_of("sizes", extents, rank), values),
           copy_for_engine(borrow_indices(columns, column_count)),
           copy_for_engine(borrow_indices(starts, start_count)));
}

void FillSparseTensorBlockSparse(OrtValue& value, const OrtMemoryInfo& memory,
                                 const std::int64_t* extents, std::size_t rank, const void* values,
                                 const std::int64_t* index_extents, std::size_t index_rank,
                                 const std::int32_t* indices) {
  set_blocks(value, values_to_fill(value, memory, array_of("sizes", extents, rank), values),
             copy_for_engine(borrow_blocks(index_extents, index_rank, indices)));
}

void UseCooIndices(OrtValue& value, std::int64_t* indices, std::size_t count) {
  set_coordinates(value, values_to_use(value), borrow_indices(indices, count));
}

void UseCsrIndices(OrtValue& value, std::int64_t* columns, std::size_t column_count,
                   std::int64_t* starts, std::size_t start_count) {
  set_rows(value, values_to_use(value), borrow_indices(columns, column_count),
           borrow_indices(starts, start_count));
}

void UseBlockSparseIndices(OrtValue& value, const std::int64_t* extents, std::size_t rank,
                           std::int32_t* indices) {
  set_blocks(value, values_to_use(value), borrow_blocks(extents, rank, indices));
}

void GetSparseTensorFormat(const OrtValue& value, OrtSparseFormat& out) {
  switch (value.held.sparse_tensor().format()) {
    case Format::Coordinates: out = value.unindexed ? ORT_SPARSE_UNDEFINED : ORT_SPARSE_COO; break;
    case Format::CompressedRows: out = ORT_SPARSE_CSRC; break;
    case Format::Blocks: out = ORT_SPARSE_BLOCK_SPARSE; break;
  }
}

void GetSparseTensorValuesTypeAndShape(const OrtValue& value, OrtTensorTypeAndShapeInfo*& out) {
  out = new OrtTensorTypeAndShapeInfo(describe_tensor(values_of(value)));
}

void GetSparseTensorValues(const OrtValue& value, const void*& out) {
  const Tensor values = values_of(value);
  if (values.type() == ElementType::String)
    fail(ErrorCode::InvalidArgument, "Use GetStringTensorContent to read strings.");
  out = values.data();
}

void GetSparseTensorIndicesTypeShape(const OrtValue& value, OrtSparseIndicesFormat which,
                                     OrtTensorTypeAndShapeInfo*& out) {
  out = new OrtTensorTypeAndShapeInfo(describe_tensor(indices_of(value, which)));
}

void GetSparseTensorIndices(const OrtValue& value, OrtSparseIndicesFormat which, std::size_t& count,
                            const void*& out) {
  const Tensor indices = indices_of(value, which);
  count = indices.size();
  out = indices.data();
}

}  // namespace redshank::ort
