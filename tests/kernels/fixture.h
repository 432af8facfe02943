// What the kernels' tests share: a fixture that runs on every table, and memory that catches
// strays.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include "kernels/kernels.h"

namespace redshank::kernels {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// The relative error of one float32 rounding.
inline constexpr double kRounding = 0x1p-24;

/// Sizes on both sides of every vector and unrolling width.
inline constexpr Index kWidths[] = {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 67, 133};

/// Which end of an operand touches a page that faults.
enum class Guard { Before, After };

/// Bytes between two pages that fault, touching one of them. Whatever is not an element holds a
/// NaN, which spoils a result that reads it, and which must still be there at the end.
class GuardedRows {
 public:
  GuardedRows(Guard guard, Index rows, Index row_bytes, Index stride_bytes);
  GuardedRows(const GuardedRows&) = delete;
  GuardedRows& operator=(const GuardedRows&) = delete;
  ~GuardedRows();

  [[nodiscard]] std::byte* data() const { return data_; }

 private:
  Index rows_;
  Index row_bytes_;
  Index stride_bytes_;
  std::span<std::byte> pages_;
  std::byte* data_;
};

/// A float32 matrix in guarded memory. Without `elements`, it starts as NaN.
class Matrix {
 public:
  using Elements = std::function<float(Index row, Index column)>;

  Matrix(Guard guard, Index row_count, Index column_count, Index gap, const Elements& elements);

  [[nodiscard]] float* data() const { return reinterpret_cast<float*>(memory_.data()); }
  float& operator()(Index row, Index column) const { return data()[row * stride + column]; }
  float& operator[](Index column) const { return data()[column]; }

  /// The matrix from (row, column) on.
  [[nodiscard]] Rows<const float> in(Index row = 0, Index column = 0) const {
    return {&(*this)(row, column), stride};
  }
  [[nodiscard]] Rows<float> out(Index row = 0, Index column = 0) const {
    return {&(*this)(row, column), stride};
  }

  Index rows;
  Index columns;
  Index stride;

 private:
  GuardedRows memory_;
};

/// A value in float64, and how far from it a correct kernel may be.
struct Expected {
  double value = 0;
  double tolerance = 0;

  /// An infinity or a NaN must be met exactly.
  [[nodiscard]] bool admits(double actual) const;
};

/// A sum of products, whose tolerance is the textbook bound: a rounding for each term, relative to
/// the sum of their sizes.
class ExpectedSum {
 public:
  void add(double term);
  [[nodiscard]] Expected result() const;

 private:
  double sum_ = 0;
  double size_ = 0;
  Index terms_ = 0;
};

testing::AssertionResult matches(const Matrix& actual,
                                 const std::function<Expected(Index row, Index column)>& expected);
testing::AssertionResult same_bits(const Matrix& a, const Matrix& b);

/// The function at `x`, with the error that the kernels are held to.
Expected expected_unary(Unary function, double x);

/// The epilogue of a sum that does not hold the bias yet.
Expected expected_epilogue(const Epilogue& epilogue, ExpectedSum sum, Index row, Index column);

struct Setting {
  const Table* table;
  Guard guard;
};

/// A test's name starts with its kernel's and an underscore, which is how a kernel is known to have
/// one.
class Kernels : public testing::TestWithParam<Setting> {
 protected:
  [[nodiscard]] static const Table& table() { return *GetParam().table; }
  [[nodiscard]] static Guard guard() { return GetParam().guard; }

  // Rows lie `gap` elements apart, beyond their length.
  static Matrix blank(Index rows, Index columns, Index gap = 3);
  static Matrix filled(Index rows, Index columns, const Matrix::Elements& elements, Index gap = 3);
  static Matrix copy_of(const Matrix& matrix);
  static Matrix row_of(std::initializer_list<float> values);
  Matrix random(Index rows, Index columns, float low = -1, float high = 1, Index gap = 3);

  /// One epilogue of each kind that a kernel treats in its own way.
  static std::vector<Epilogue> epilogues(const Matrix& bias, const Matrix& residual);

  std::mt19937 generator_;
};

}  // namespace redshank::kernels
