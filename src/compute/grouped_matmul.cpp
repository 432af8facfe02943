#include "compute/grouped_matmul.h"

#include <algorithm>
#include <numeric>

namespace redshank::compute {
namespace {

// Enough rows to repay packing a matrix.
constexpr Index kMostRows = 256;

}  // namespace

GroupedMatMul::GroupedMatMul(ElementType type, Index tokens, Index selections, Layout weights,
                             int threads)
    : type_(type),
      selections_(selections),
      count_(tokens * selections),
      weights_(std::move(weights)),
      most_rows_(whole_lines(std::min(count_, kMostRows))),
      threads_(threads) {}

// The scratch holds the sorted selections, some rows of the input and of the output, and then the
// product's own.
Index GroupedMatMul::scratch_bytes() const {
  const Index rows = checked_multiply(most_rows_, weights_.shape[1] + weights_.shape[2]);
  return checked_add(checked_multiply(whole_lines(count_) + rows, sizeof(double)),
                     BatchedMatMul::most_scratch_bytes(weights_.shape[1], threads_));
}

template <typename T>
void GroupedMatMul::multiply_group(const Operands& operands, std::span<const Index> selected,
                                   void* scratch, Crew& crew) const {
  const Index group = operands.groups[selected[0]];
  const Index rows = std::ssize(selected);
  const Index depth = weights_.shape[1];
  const Index columns = weights_.shape[2];
  T* const tokens = static_cast<T*>(scratch);
  T* const products = tokens + most_rows_ * depth;

  for (Index r = 0; r < rows; ++r) {
    std::copy_n(static_cast<const T*>(operands.input) + selected[r] / selections_ * depth, depth,
                tokens + r * depth);
  }

  const BatchedMatMul product({{rows, depth}, {depth, 1}},
                              {{depth, columns}, Extents(weights_.strides.slice(1))},
                              {{rows, columns}, {columns, 1}}, threads_, type_);
  product(tokens, static_cast<const T*>(operands.weights) + group * weights_.strides[0], products,
          products + most_rows_ * columns, crew);

  for (Index r = 0; r < rows; ++r) {
    T* const out = static_cast<T*>(operands.output) + selected[r] * columns;
    std::copy_n(products + r * columns, columns, out);
    if (operands.bias == nullptr) continue;
    const T* const bias = static_cast<const T*>(operands.bias) + group * columns;
    for (Index c = 0; c < columns; ++c) out[c] += bias[c];
  }
}

void GroupedMatMul::operator()(const Operands& operands, void* scratch, Crew& crew) const {
  const Index* const groups = operands.groups;
  for (const Index group : std::span(groups, count_)) {
    if (group < 0 || group >= weights_.shape[0])
      fail(ErrorCode::InvalidArgument, "selects group {}, but has only {}.", group,
           weights_.shape[0]);
  }

  const std::span order(static_cast<Index*>(scratch), count_);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return std::pair(groups[i], i); });

  for (Index first = 0; first < count_;) {
    const Index limit = std::min(count_, first + most_rows_);
    Index last = first + 1;
    while (last < limit && groups[order[last]] == groups[order[first]]) ++last;
    visit_type<kFloats>(type_, [&]<typename T>(std::type_identity<T>) {
      multiply_group<T>(operands, order.subspan(first, last - first),
                        order.data() + whole_lines(count_), crew);
    });
    first = last;
  }
}

}  // namespace redshank::compute
