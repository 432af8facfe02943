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

BatchedMatMul::BatchedMatMul(Layout a, Layout b, Layout c, int threads)
    : a_(std::move(a)),
      b_(std::move(b)),
      c_(std::move(c)),
      depth_(a_.shape.back()),
      threads_(threads) {
  const std::size_t stack = c_.rank() - 2;
  blocking_ = Blocking(c_.shape[stack], c_.shape.back(), depth_, threads,
                       checked_product(c_.shape.slice(0, stack)));
  seat_floats_ = checked_multiply(depth_, std::min(blocking_.most_columns(), kPackedColumns));
}

void BatchedMatMul::operator()(const float* a, const float* b, float* c, void* scratch,
                               Crew& crew) const {
  const std::size_t stack = c_.rank() - 2;
  const Index a_stride = a_.strides[stack];
  const Index c_stride = c_.strides[stack];

  crew.for_ranges(blocking_.count(), blocking_.grain(), [&](Index first, Index last, int seat) {
    for (Index index = first; index < last; ++index) {
      const auto [copy, rows, columns] = blocking_.window(index);
      const float* const left = a + matrix_offset(a_, copy) + rows.first * a_stride;
      const float* const right = b + matrix_offset(b_, copy);
      float* const out = c + matrix_offset(c_, copy) + rows.first * c_stride;

      const Index end = columns.first + columns.count;
      for (Index column = columns.first; column < end; column += kPackedColumns) {
        const Matrix part{right + column * b_.strides.back(), depth_,
                          std::min(kPackedColumns, end - column), b_.strides[stack],
                          b_.strides.back()};
        if (is_better_unpacked(c_.shape[stack], part)) {
          for (Index r = 0; r < rows.count; ++r) {
            multiply_unpacked(left + r * a_stride, part, out + r * c_stride + column);
          }
          continue;
        }
        multiply({.rows = rows.count,
                  .columns = part.columns,
                  .depth = depth_,
                  .a = {left, a_stride},
                  .c = {out + column, c_stride}},
                 pack_into(part, static_cast<float*>(scratch) + seat * seat_floats_), 0);
      }
    }
  });
}

}  // namespace redshank::compute
