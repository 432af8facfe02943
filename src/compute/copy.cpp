#include "compute/copy.h"

#include <array>
#include <cstring>

#include "base/cpu.h"
#include "kernels/quantize.h"
#include "value/device_tensor.h"

namespace redshank::compute {
namespace {

template <typename T>
void copy_block(const StridedLoop& loop, const StridedLoop::Block& block, const std::byte* source,
                std::byte* target) {
  constexpr Index kSize = sizeof(T);
  const Index to_step = loop.column_stride(0);
  const Index from_step = loop.column_stride(1);
  const Index columns = block.columns;
  std::byte* to = target + block.offsets[0] * kSize;
  const std::byte* from = source + block.offsets[1] * kSize;

  const bool transposes = to_step == 1 && from_step > 1 && loop.row_stride(1) == 1;
  if (transposes && kSize == 1 &&
      std::min(block.rows, columns) >= kernels::TransposeBytes::kLeastSide) {
    active_kernels().quantize->transpose_bytes(
        {.in = {reinterpret_cast<const std::uint8_t*>(from), from_step},
         .out = {reinterpret_cast<std::uint8_t*>(to), loop.row_stride(0)},
         .rows = columns,
         .columns = block.rows});
    return;
  }
  if (transposes && kSize == sizeof(float)) {
    active_kernels().transpose({.in = {reinterpret_cast<const float*>(from), from_step},
                                .out = {reinterpret_cast<float*>(to), loop.row_stride(0)},
                                .rows = columns,
                                .columns = block.rows});
    return;
  }

  // Interleaving a few planes, as of an image's colours, goes along each of them in turn.
  if (from_step > 1 && columns < block.rows) {
    const Index to_stride = loop.row_stride(0) * kSize;
    const Index from_stride = loop.row_stride(1) * kSize;
    const Index rows = block.rows;
    for (Index c = 0; c < columns; ++c, to += to_step * kSize, from += from_step * kSize) {
#pragma GCC unroll 4
      for (Index r = 0; r < rows; ++r)
        std::memcpy(to + r * to_stride, from + r * from_stride, kSize);
    }
    return;
  }

  for (Index r = 0; r < block.rows; ++r) {
    if (to_step == 1 && from_step == 1) {
      std::memcpy(to, from, columns * kSize);
    } else if (to_step == 1 && from_step == 0) {
      T value;
      std::memcpy(&value, from, kSize);
      for (Index c = 0; c < columns; ++c) std::memcpy(to + c * kSize, &value, kSize);
    } else {
      for (Index c = 0; c < columns; ++c) {
        std::memcpy(to + c * to_step * kSize, from + c * from_step * kSize, kSize);
      }
    }
    to += loop.row_stride(0) * kSize;
    from += loop.row_stride(1) * kSize;
  }
}

}  // namespace

Copy::Copy(const Extents& shape, const Extents& from, const Extents& to, std::size_t element_size)
    : loop_(shape, std::array{to, from}, {.block_size = 8192, .transposing = true}),
      element_size_(element_size) {}

void Copy::operator()(const void* from, void* to, Crew& crew) const {
  if (is_on_device(from) || is_on_device(to)) [[unlikely]] {
    const Layout target = loop_.layout(0);
    device_at(is_on_device(to) ? to : from)
        ->copy({target.shape, from, loop_.layout(1).strides, to, target.strides, element_size_});
    return;
  }

  visit_size(element_size_, [&]<typename T>(std::type_identity<T>) {
    loop_.run(crew, [&](const StridedLoop::Block& block, int) {
      copy_block<T>(loop_, block, static_cast<const std::byte*>(from), static_cast<std::byte*>(to));
    });
  });
}

void copy_elements(const Tensor& from, const Tensor& to, Crew& crew) {
  const Copy copy(Extents(from.shape()), Extents(from.strides()), Extents(to.strides()),
                  size_of(from.type()));
  copy(from.data(), to.data(), crew);
}

void copy_dense(const Tensor& tensor, void* to, Crew& crew) {
  if (storage_of(tensor).file() == nullptr || !tensor.is_dense()) {
    copy_elements(tensor, Tensor::borrow(tensor.type(), tensor.shape(), to), crew);
    release_pages(tensor);
    return;
  }

  constexpr Index kPiece = Index{2} << 20;  // a huge page, so that no two threads fault on one
  const std::span<const std::byte> bytes = footprint(tensor);
  crew.for_each(ceil_div(std::ssize(bytes), kPiece), [&](Index piece, int) {
    const auto part =
        bytes.subspan(piece * kPiece, std::min(kPiece, std::ssize(bytes) - piece * kPiece));
    std::memcpy(static_cast<std::byte*>(to) + piece * kPiece, part.data(), part.size());
    storage_of(tensor).file()->release(part);
  });
}

Tensor dense_copy(const Tensor& tensor, Crew& crew) {
  Tensor copy = Tensor::allocate(tensor.type(), tensor.shape());
  copy_dense(tensor, copy.data(), crew);
  own_characters(copy);
  return copy;
}

Tensor dense_copy(const Tensor& tensor, Accelerator& device) {
  Tensor copy = allocate_on(device, tensor.type(), Layout::dense(tensor.shape()));
  Crew alone;
  copy_elements(tensor, copy, alone);
  return copy;
}

Tensor compact_copy(const Tensor& tensor, Accelerator& device) {
  const Compact compact(layout_of(tensor));
  const Tensor copy = allocate_on(device, tensor.type(), compact.distinct);
  Crew alone;
  copy_elements(view_of(tensor, {compact.distinct.shape, Extents(tensor.strides())}), copy, alone);
  return view_of(copy, compact.whole);
}

}  // namespace redshank::compute
