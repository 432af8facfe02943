#include <cstdint>
#include <type_traits>

#include "kernels/fixture.h"

namespace redshank::kernels {
namespace {

template <typename T>
class Operand {
 public:
  Operand(Guard guard, Index rows, Index columns)
      : stride(columns + 3), memory_(guard, rows, columns * kSize, stride * kSize) {}

  T& operator()(Index row, Index column) const {
    return reinterpret_cast<T*>(memory_.data())[row * stride + column];
  }

  Index stride;

 private:
  static constexpr Index kSize = sizeof(T);
  GuardedRows memory_;
};

/// Integers take any bits, so that their sums wrap.
template <typename T>
T draw(std::mt19937& generator) {
  if constexpr (std::is_integral_v<T>) {
    return std::uniform_int_distribution<T>()(generator);
  } else {
    return std::uniform_real_distribution<T>(-1, 1)(generator);
  }
}

struct Size {
  Index rows;
  Index columns;
  Index depth;
};

template <typename T>
void check_product(void (*kernel)(const Product<T>&), Guard guard, Size size, bool transposed) {
  const auto [rows, columns, depth] = size;
  const Operand<T> a(guard, rows, depth);
  const Operand<T> stored(guard, transposed ? columns : depth, transposed ? depth : columns);
  const auto b = [&](Index k, Index n) -> T& { return transposed ? stored(n, k) : stored(k, n); };
  std::mt19937 generator(static_cast<unsigned>(rows * columns));
  for (Index k = 0; k < depth; ++k) {
    for (Index r = 0; r < rows; ++r) a(r, k) = draw<T>(generator);
    for (Index n = 0; n < columns; ++n) b(k, n) = draw<T>(generator);
  }

  const Operand<T> c(guard, rows, columns);
  const Product<T> whole{.rows = rows,
                         .columns = columns,
                         .depth = depth,
                         .a = {&a(0, 0), a.stride},
                         .b = &b(0, 0),
                         .b_depth_stride = transposed ? 1 : stored.stride,
                         .b_column_stride = transposed ? stored.stride : 1,
                         .c = {&c(0, 0), c.stride}};
  kernel(whole);

  for (Index i = 0; i < rows * columns; ++i) {
    const Index r = i / columns;
    const Index n = i % columns;
    T sum = 0;
    for (Index k = 0; k < depth; ++k) sum += a(r, k) * b(k, n);
    if constexpr (std::is_integral_v<T>) {
      ASSERT_EQ(c(r, n), sum);
    } else {
      // On either side, each term is under 1, and passes through `depth` roundings at most.
      ASSERT_NEAR(c(r, n), sum, static_cast<T>(depth * depth) * std::numeric_limits<T>::epsilon());
    }

    T alone = 1;
    kernel({1, 1, depth, {&a(r, 0)}, &b(0, n), whole.b_depth_stride, 1, {&alone}});
    ASSERT_EQ(alone, c(r, n));
  }
}

template <typename T>
void check_products(void (*kernel)(const Product<T>&), Guard guard) {
  for (const bool transposed : {false, true}) {
    for (const Index rows : {1, 2, 5, 15}) {
      for (const Index columns : {1, 3, 8, 33})
        check_product(kernel, guard, {rows, columns, 7}, transposed);
    }
    check_product(kernel, guard, {3, 17, 300}, transposed);
  }

  T empty_sum = 1;
  kernel({.rows = 1, .columns = 1, .c = {&empty_sum}});
  EXPECT_EQ(empty_sum, 0);
}

TEST_P(Kernels, product_float64_IsTheSameInAnyWindow) {
  check_products(table().product_float64, guard());
}

TEST_P(Kernels, product_uint32_Wraps) { check_products(table().product_uint32, guard()); }

TEST_P(Kernels, product_uint64_Wraps) { check_products(table().product_uint64, guard()); }

}  // namespace
}  // namespace redshank::kernels
