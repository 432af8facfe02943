#include "compute/matmul.h"

#include "base/cpu.h"

namespace redshank::compute {
namespace {

// Columns that are packed at a time, to stay in cache until they are used.
constexpr Index kPackedColumns = 64;

}  // namespace

Index matrix_offset(const Layout& layout, Index index) {
  Index offset = 0;
  for (std::size_t axis = layout.rank() - 2; axis-- > 0; index /= layout.shape[axis]) {
    offset += index % layout.shape[axis] * layout.strides[axis];
  }
  return offset;
}

bool is_better_unpacked(Index rows, const Matrix& b) {
  return rows <= 2 && (b.column_stride == 1 || b.row_stride == 1);
}

void multiply_unpacked(const float* vector, const Matrix& b, float* out) {
  if (b.row_stride == 1) {
    active_kernels().dot_rows({{b.data, b.column_stride}, b.columns, b.rows, vector, out});
  } else {
    active_kernels().combine_rows({{b.data, b.row_stride}, b.rows, b.columns, vector, out});
  }
}

PackedMatrix pack_into(const Matrix& b, float* panels) {
  const PackedMatrix packed{reinterpret_cast<const std::byte*>(panels), b.rows, b.columns};
  active_kernels().pack({.source = b.data,
                         .depth = b.rows,
                         .columns = b.columns,
                         .depth_stride = b.row_stride,
                         .column_stride = b.column_stride,
                         .panels = panels,
                         .panel_stride = packed.panel_stride()});
  return packed;
}

BatchedMatMul::BatchedMatMul(Layout a, Layout b, Layout c, int threads, ElementType type)
    : a_(std::move(a)),
      b_(std::move(b)),
      c_(std::move(c)),
      depth_(a_.shape.back()),
      threads_(threads),
      type_(type) {
  const std::size_t stack = c_.rank() - 2;
  blocking_ = Blocking(c_.shape[stack], c_.shape.back(), depth_, threads,
                       checked_product(c_.shape.slice(0, stack)));
  if (type == ElementType::Float32)
    seat_floats_ = checked_multiply(depth_, std::min(blocking_.most_columns(), kPackedColumns));
}

Index BatchedMatMul::most_scratch_bytes(Index depth, int threads) {
  return checked_multiply(depth, threads * kPackedColumns * kFloatSize);
}

template <typename T>
kernels::Product<T> BatchedMatMul::window(Index index, const void* a, const void* b,
                                          void* c) const {
  const std::size_t stack = c_.rank() - 2;
  const auto [copy, rows, columns] = blocking_.window(index);
  const Index left = matrix_offset(a_, copy) + rows.first * a_.strides[stack];
  const Index right = matrix_offset(b_, copy) + columns.first * b_.strides.back();
  const Index out = matrix_offset(c_, copy) + rows.first * c_.strides[stack] + columns.first;
  return {.rows = rows.count,
          .columns = columns.count,
          .depth = depth_,
          .a = {static_cast<const T*>(a) + left, a_.strides[stack]},
          .b = static_cast<const T*>(b) + right,
          .b_depth_stride = b_.strides[stack],
          .b_column_stride = b_.strides.back(),
          .c = {static_cast<T*>(c) + out, c_.strides[stack]}};
}

void BatchedMatMul::multiply_floats(const kernels::Product<float>& window, float* panels) const {
  const kernels::Rows<const float> a = window.a;
  const kernels::Rows<float> c = window.c;

  for (Index column = 0; column < window.columns; column += kPackedColumns) {
    const Matrix part{window.b + column * window.b_column_stride, depth_,
                      std::min(kPackedColumns, window.columns - column), window.b_depth_stride,
                      window.b_column_stride};
    if (is_better_unpacked(c_.shape[c_.rank() - 2], part)) {
      for (Index r = 0; r < window.rows; ++r)
        multiply_unpacked(a.data + r * a.stride, part, c.data + r * c.stride + column);
      continue;
    }
    multiply({.rows = window.rows,
              .columns = part.columns,
              .depth = depth_,
              .a = a,
              .c = {c.data + column, c.stride}},
             pack_into(part, panels), 0);
  }
}

void BatchedMatMul::operator()(const void* a, const void* b, void* c, void* scratch,
                               Crew& crew) const {
  const kernels::Table& table = active_kernels();
  crew.for_ranges(blocking_.count(), blocking_.grain(), [&](Index first, Index last, int seat) {
    for (Index index = first; index < last; ++index) {
      if (type_ == ElementType::Float32) {
        multiply_floats(window<float>(index, a, b, c),
                        static_cast<float*>(scratch) + seat * seat_floats_);
      } else if (type_ == ElementType::Float64) {
        table.product_float64(window<double>(index, a, b, c));
      } else if (redshank::size_of(type_) == sizeof(std::uint32_t)) {
        table.product_uint32(window<std::uint32_t>(index, a, b, c));
      } else {
        table.product_uint64(window<std::uint64_t>(index, a, b, c));
      }
    }
  });
}

}  // namespace redshank::compute
